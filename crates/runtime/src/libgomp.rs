//! The half of libgomp that stays in use: host fallback, tasks and the settings that tasks inherit.

use std::ffi::c_void;
use std::sync::LazyLock;

use libloading::Library;

use crate::error::error;

/// The device number with which libgomp runs a directive on the host.
pub const HOST_FALLBACK: i32 = -2;
pub const TASK_HAS_DEPENDENCES: u32 = 1 << 3;

pub type HostFunction = unsafe extern "C" fn(*mut c_void);
pub type Dependences = *const usize;

macro_rules! functions {
    ($($field:ident = $symbol:literal: $type:ty;)*) => {
        pub struct Libgomp {
            $(pub $field: $type,)*
            library: Library,
        }

        fn load() -> Result<Libgomp, libloading::Error> {
            // SAFETY: the program links libgomp already, and these are the types of its functions.
            unsafe {
                let library = Library::new("libgomp.so.1")?;
                Ok(Libgomp { $($field: *library.get($symbol.as_bytes())?,)* library })
            }
        }
    };
}

functions! {
    target = "GOMP_target_ext": unsafe extern "C" fn(
        i32, HostFunction, usize, *mut usize, *const usize, *const u16, u32, Dependences, *const isize);
    task = "GOMP_task": unsafe extern "C" fn(
        HostFunction, *mut c_void, *const c_void, i64, i64, bool, u32, Dependences, i32, *mut c_void);
    wait_for_dependences = "GOMP_taskwait_depend": unsafe extern "C" fn(Dependences);
    wait_for_children = "GOMP_taskwait": extern "C" fn();
    begin_team = "GOMP_teams": extern "C" fn(u32, u32);
    default_device = "omp_get_default_device": extern "C" fn() -> i32;
    in_parallel = "omp_in_parallel": extern "C" fn() -> i32;
    level = "omp_get_level": extern "C" fn() -> i32;
    pause_host = "omp_pause_resource_all": extern "C" fn(i32) -> i32;
}

impl Libgomp {
    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller's promise.
        let found = unsafe { self.find(name) };
        found.unwrap_or_else(|| error!("libgomp is older than the program's compiler, and lacks {name}").end_process())
    }

    /// # Safety
    /// As for [`function`](Self::function).
    pub unsafe fn find<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise.
        unsafe { self.library.get(name.as_bytes()).ok().map(|function| *function) }
    }
}

pub static LIBGOMP: LazyLock<Libgomp> = LazyLock::new(|| {
    load().unwrap_or_else(|why| error!("cannot use libgomp: {why}").help("install libgomp 9 or later").end_process())
});
