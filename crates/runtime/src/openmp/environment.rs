//! The forms of OpenMP's environment variables that are for devices: `NAME_DEV_3`, then `NAME_DEV`, then `NAME_ALL`.

use crate::settings;

/// 0 where nothing is set.
#[derive(Clone, Copy, Default)]
pub struct DeviceDefaults {
    pub teams: u32,
    pub teams_thread_limit: u32,
    /// The least of all that bound a team's threads.
    pub threads: u32,
}

impl DeviceDefaults {
    pub fn read(device: usize) -> DeviceDefaults {
        // `OMP_NUM_THREADS` has a number for each level of nesting, and a device has one level.
        let count =
            |text: &str| text.split(',').next()?.trim().parse::<i32>().ok()?.try_into().ok().filter(|&it| it > 0);
        let read = |name: &str| -> Option<u32> {
            let names = [format!("{name}_DEV_{device}"), format!("{name}_DEV"), format!("{name}_ALL")];
            names.iter().find_map(|name| settings::read(name, "a number from 1", count))
        };
        let teams_thread_limit = read("OMP_TEAMS_THREAD_LIMIT");
        let threads =
            [teams_thread_limit, read("OMP_THREAD_LIMIT"), read("OMP_NUM_THREADS")].into_iter().flatten().min();
        DeviceDefaults {
            teams: read("OMP_NUM_TEAMS").unwrap_or(0),
            teams_thread_limit: teams_thread_limit.unwrap_or(0),
            threads: threads.unwrap_or(0),
        }
    }
}
