//! The functions for teams that GCC 12 added to libgomp. Red Hat pairs new compilers with an older library, so these
//! stand in where it lacks them.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, Ordering};

use crate::libgomp::LIBGOMP;

/// Exports functions that are libgomp's if it has them.
macro_rules! unless_in_libgomp {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(#[unsafe(no_mangle)]
        pub extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            type Function = extern "C" fn($($type),*) $(-> $result)?;
            // SAFETY: the type is the function's.
            static OWN: LazyLock<Option<Function>> = LazyLock::new(|| unsafe { LIBGOMP.find(stringify!($name)) });
            match *OWN {
                Some(function) => function($($parameter),*),
                None => $body,
            }
        })*
    };
}

static MAX_TEAMS: LazyLock<AtomicI32> = LazyLock::new(|| setting("OMP_NUM_TEAMS"));
static THREAD_LIMIT: LazyLock<AtomicI32> = LazyLock::new(|| setting("OMP_TEAMS_THREAD_LIMIT"));

fn setting(variable: &str) -> AtomicI32 {
    std::env::var(variable).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0).into()
}

fn set(setting: &AtomicI32, value: i64) {
    if value >= 0 {
        setting.store(value.try_into().unwrap_or(i32::MAX), Ordering::Relaxed);
    }
}

unless_in_libgomp! {
    // The host's version of `target teams` runs its body while this is true. An older libgomp has one team.
    fn GOMP_teams4(_least: u32, most: u32, thread_limit: u32, is_first: bool) -> bool {
        if is_first {
            (LIBGOMP.begin_team)(most, thread_limit);
        }
        is_first
    }
    fn omp_get_max_teams() -> i32 { MAX_TEAMS.load(Ordering::Relaxed) }
    fn omp_get_max_teams_() -> i32 { omp_get_max_teams() }
    fn omp_set_num_teams(teams: i32) { set(&MAX_TEAMS, teams.into()) }
    fn omp_set_num_teams_(teams: &i32) { omp_set_num_teams(*teams) }
    fn omp_set_num_teams_8_(teams: &i64) { set(&MAX_TEAMS, *teams) }
    fn omp_get_teams_thread_limit() -> i32 { THREAD_LIMIT.load(Ordering::Relaxed) }
    fn omp_get_teams_thread_limit_() -> i32 { omp_get_teams_thread_limit() }
    fn omp_set_teams_thread_limit(limit: i32) { set(&THREAD_LIMIT, limit.into()) }
    fn omp_set_teams_thread_limit_(limit: &i32) { omp_set_teams_thread_limit(*limit) }
    fn omp_set_teams_thread_limit_8_(limit: &i64) { set(&THREAD_LIMIT, *limit) }
}
