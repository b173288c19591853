//! The environment variables, read once. A value that makes no sense ends the program.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::error::error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Cuda,
    Virtual,
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offload {
    Default,
    Mandatory,
    Disabled,
}

pub struct Settings {
    pub devices: Option<Vec<DeviceChoice>>,
    pub offload: Offload,
    pub names_default_device: bool,
    /// The device that the environment names for either model.
    pub likely_device: usize,
    pub stack_bytes: Option<u64>,
    /// The most freed device memory to keep.
    pub pool_bytes: Option<u64>,
    pub defers_waits: bool,
    pub starts_early: bool,
    pub jit_level: Option<usize>,
    /// Gangs, workers and vector length; 0 leaves one open.
    pub acc_dimensions: [u32; 3],
    pub acc_device_type: Option<String>,
    pub acc_device_number: usize,
    pub log: bool,
    pub profile: ProfileSettings,
}

#[derive(Clone)]
pub struct ProfileSettings {
    pub table: bool,
    pub json: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    /// The folder where the programs of one `heddle profile` sign in.
    pub roll: Option<PathBuf>,
}

impl ProfileSettings {
    pub fn read() -> ProfileSettings {
        // Absolute, since the program may change its folder.
        let path = |name| std::path::absolute(std::env::var_os(name)?).ok();
        ProfileSettings {
            table: is_set("HEDDLE_PROFILE"),
            json: path("HEDDLE_PROFILE_JSON"),
            trace: path("HEDDLE_PROFILE_TRACE"),
            roll: path("HEDDLE_PROFILE_ROLL"),
        }
    }

    pub fn is_on(&self) -> bool {
        self.table || self.json.is_some() || self.trace.is_some()
    }
}

fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && switch(&value.to_string_lossy()) != Some(false))
}

const SWITCH: &str = "1, yes, true or on, or 0, no, false or off";

fn switch(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "1" | "yes" | "true" | "on" => Some(true),
        "0" | "no" | "false" | "off" => Some(false),
        _ => None,
    }
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    devices: read("HEDDLE_DEVICE", "a comma-separated list of cuda, virtual and host", devices),
    offload: read("OMP_TARGET_OFFLOAD", "default, mandatory or disabled", offload).unwrap_or(Offload::Default),
    names_default_device: std::env::var_os("OMP_DEFAULT_DEVICE").is_some(),
    stack_bytes: read("HEDDLE_STACK_SIZE", "a size such as 512K or 64M", stack_bytes),
    likely_device: ["ACC_DEVICE_NUM", "OMP_DEFAULT_DEVICE"]
        .iter()
        .find_map(|name| std::env::var(name).ok()?.trim().parse().ok())
        .unwrap_or(0),
    pool_bytes: read("HEDDLE_POOL_SIZE", "a size such as 0 or 2G", heddle_hostcall::parse_size),
    defers_waits: read("HEDDLE_DEFER_WAITS", SWITCH, switch).unwrap_or(true),
    starts_early: read("HEDDLE_START_EARLY", SWITCH, switch).unwrap_or(true),
    jit_level: read("GOMP_NVPTX_JIT", "-O0 to -O4", jit_level),
    acc_dimensions: read("GOMP_OPENACC_DIM", "gangs:workers:vector_length", dimensions).unwrap_or_default(),
    acc_device_type: read("ACC_DEVICE_TYPE", "a name", |text| Some(text.to_lowercase())),
    acc_device_number: read("ACC_DEVICE_NUM", "a number from 0", |text| text.parse().ok()).unwrap_or(0),
    log: is_set("HEDDLE_LOG") || is_set("GOMP_DEBUG"),
    profile: ProfileSettings::read(),
});

pub fn read<T>(name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    Some(parse(text).unwrap_or_else(|| error!("{name} is `{text}`, but must be {expected}").end_process()))
}

fn devices(text: &str) -> Option<Vec<DeviceChoice>> {
    let choice = |name: &str| match name.trim() {
        "cuda" => Some(DeviceChoice::Cuda),
        "virtual" => Some(DeviceChoice::Virtual),
        "host" => Some(DeviceChoice::Host),
        _ => None,
    };
    text.split(',').map(choice).collect()
}

fn offload(text: &str) -> Option<Offload> {
    match text.to_lowercase().as_str() {
        "default" => Some(Offload::Default),
        "mandatory" => Some(Offload::Mandatory),
        "disabled" => Some(Offload::Disabled),
        _ => None,
    }
}

fn stack_bytes(text: &str) -> Option<u64> {
    heddle_hostcall::parse_size(text).filter(|&bytes| bytes > 0)?.checked_next_multiple_of(16)
}

fn jit_level(text: &str) -> Option<usize> {
    text.strip_prefix("-O")?.parse().ok().filter(|&level| level <= 4)
}

fn dimensions(text: &str) -> Option<[u32; 3]> {
    let mut dimensions = [0; 3];
    for (level, part) in text.split(':').enumerate() {
        *dimensions.get_mut(level)? = if part.is_empty() { 0 } else { part.parse().ok()? };
    }
    Some(dimensions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_may_leave_levels_open() {
        assert_eq!(dimensions("::128"), Some([0, 0, 128]));
        assert_eq!(dimensions("4:2"), Some([4, 2, 0]));
        assert_eq!(dimensions("1:2:3:4"), None);
        assert_eq!(dimensions("-1"), None);
    }

    #[test]
    fn values_out_of_range_are_refused() {
        assert_eq!(devices("virtual, cuda"), Some(vec![DeviceChoice::Virtual, DeviceChoice::Cuda]));
        assert_eq!(devices("virtual,gpu"), None);
        assert_eq!((jit_level("-O4"), jit_level("-O5")), (Some(4), None));
        assert_eq!((stack_bytes("100"), stack_bytes("0")), (Some(112), None));
    }
}
