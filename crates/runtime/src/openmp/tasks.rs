//! `nowait` and `depend`, by way of libgomp's tasks.

use std::ffi::c_void;

use super::overlap;
use crate::libgomp::{Dependences, LIBGOMP, TASK_HAS_DEPENDENCES};
use crate::mapping::item::{Item, Kind};

type Work = Box<dyn FnOnce()>;

/// Runs `work` once the tasks that it depends on are done. With `nowait` that may be later, on another thread.
pub fn schedule(nowait: bool, dependences: Dependences, work: impl FnOnce() + 'static) {
    unsafe extern "C" fn start(data: *mut c_void) {
        // SAFETY: libgomp passes its copy of the pointer below, once.
        unsafe { Box::from_raw(data.cast::<*mut Work>().read())() }
    }
    overlap::complete_predecessors(dependences);
    if !nowait {
        wait_for(dependences);
        return work();
    }
    let mut work: *mut Work = Box::into_raw(Box::new(Box::new(work)));
    let flags = if dependences.is_null() { 0 } else { TASK_HAS_DEPENDENCES };
    let (data, none, bytes) = ((&raw mut work).cast(), std::ptr::null_mut(), size_of::<*mut Work>() as i64);
    // SAFETY: `data` holds `bytes`, and the dependences are as GCC passed them.
    unsafe { (LIBGOMP.task)(start, data, none, bytes, bytes, true, flags, dependences, 0, none) }
}

pub fn wait_for(dependences: Dependences) {
    if !dependences.is_null() {
        // SAFETY: they are as GCC passed them.
        unsafe { (LIBGOMP.wait_for_dependences)(dependences) }
    }
}

/// Points the `firstprivate` items to copies of their values, which last as long as the result.
pub fn capture_firstprivates(items: &mut [Item]) -> Vec<Box<[u8]>> {
    let capture = |item: &mut Item| {
        let copy: Box<[u8]> = item.range().bytes().into();
        item.address = copy.as_ptr() as usize;
        copy
    };
    items.iter_mut().filter(|item| item.kind == Kind::Firstprivate && item.address != 0).map(capture).collect()
}
