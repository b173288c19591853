//! `nowait` and `depend`, by way of libgomp's tasks.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use heddle_abi::host_table::UNKNOWN_DEPENDENCE;

use super::overlap;
use crate::host::{self, HostRange};
use crate::libgomp::{Dependences, LIBGOMP, TASK_HAS_DEPENDENCES};
use crate::mapping::item::{Item, Kind};
use crate::waits;

type Work = Box<dyn FnOnce()>;

static HAS_DEPENDENT_TASKS: AtomicBool = AtomicBool::new(false);

/// To be called before a task is made.
pub fn announce(dependences: Dependences) {
    if !dependences.is_null() && !HAS_DEPENDENT_TASKS.load(Ordering::Relaxed) {
        HAS_DEPENDENT_TASKS.store(true, Ordering::Relaxed);
    }
    overlap::complete_predecessors(dependences);
}

/// Whether the list stands for clauses that the front end may have dropped.
pub fn are_unknown(dependences: Dependences) -> bool {
    let word = |index: usize| host::load_pointer(dependences.wrapping_add(index) as usize);
    !dependences.is_null() && word(0) == 1 && word(2) == UNKNOWN_DEPENDENCE
}

/// Waits for everything that a region with such a list might depend on.
pub fn wait_for_unknown(dependences: Dependences) {
    overlap::complete_predecessors(dependences);
    if HAS_DEPENDENT_TASKS.load(Ordering::Relaxed) {
        waits::forbid();
        (LIBGOMP.wait_for_children)();
    }
}

/// Runs `work` once the tasks that it depends on are done. With `nowait` that may be later, on another thread.
pub fn schedule(nowait: bool, dependences: Dependences, work: impl FnOnce() + 'static) {
    unsafe extern "C" fn start(data: *mut c_void) {
        // SAFETY: libgomp passes its copy of the pointer below, once.
        unsafe { Box::from_raw(data.cast::<*mut Work>().read())() }
    }
    if nowait || !dependences.is_null() {
        waits::forbid();
    }
    if !nowait {
        overlap::complete_predecessors(dependences);
        wait_for(dependences);
        return work();
    }
    announce(dependences);
    let mut work: *mut Work = Box::into_raw(Box::new(Box::new(work)));
    let flags = if dependences.is_null() { 0 } else { TASK_HAS_DEPENDENCES };
    let (data, none, bytes) = ((&raw mut work).cast(), std::ptr::null_mut(), size_of::<*mut Work>() as i64);
    // SAFETY: `data` holds `bytes`, and the dependences are as GCC passed them.
    unsafe { (LIBGOMP.task)(start, data, none, bytes, bytes, true, flags, dependences, 0, none) }
}

fn wait_for(dependences: Dependences) {
    if !dependences.is_null() {
        // SAFETY: they are as GCC passed them.
        unsafe { (LIBGOMP.wait_for_dependences)(dependences) }
    }
}

/// Points the items whose memory may be gone when the task runs to copies, which last as long as the result.
pub fn capture(items: &mut [Item]) -> Vec<Box<[u8]>> {
    let mut copies: Vec<(HostRange, Box<[u8]>)> = vec![];
    let moved = |copies: &[(HostRange, Box<[u8]>)], address: usize| {
        let (original, copy) = copies.iter().find(|(original, _)| original.contains(HostRange::new(address, 1)))?;
        Some(copy.as_ptr() as usize + (address - original.start))
    };
    for slot in temporaries(items) {
        let item = &mut items[slot];
        if moved(&copies, item.address).is_none() {
            copies.push((item.range(), item.range().bytes().into()));
        }
        item.address = moved(&copies, item.address).unwrap_or(item.address);
        // An assumed-shape dummy argument is a pointer to its descriptor.
        if let Kind::Pointer { .. } = item.kind
            && let Some(target) = moved(&copies, host::load_pointer(item.address))
        {
            item.range().store(&target.to_ne_bytes());
        }
    }
    for item in
        items.iter_mut().filter(|item| matches!(item.kind, Kind::Firstprivate | Kind::Holder(_)) && item.address != 0)
    {
        copies.push((item.range(), item.range().bytes().into()));
        item.address = copies[copies.len() - 1].1.as_ptr() as usize;
    }
    copies.into_iter().map(|(_, copy)| copy).collect()
}

/// The slots of descriptors and pointers that gfortran has made in the frame of the calling procedure.
pub fn temporaries(items: &[Item]) -> Vec<usize> {
    let (mut slots, mut end_of_members) = (vec![], 0);
    let mut kept = vec![];
    for (slot, item) in items.iter().enumerate() {
        let is_within = |others: &[HostRange]| others.iter().any(|other| other.contains(item.range()));
        let is_in_temporary = || slots.iter().any(|&other: &usize| items[other].range().contains(item.range()));
        let is_attached = matches!(items.get(slot + 1), Some(Item { kind: Kind::Attach { .. }, .. }));
        match item.kind {
            Kind::Members => end_of_members = slot + 1 + item.size,
            Kind::Data(_) => kept.push(item.range()),
            Kind::Descriptor if slot < end_of_members || is_attached => kept.push(item.range()),
            Kind::Descriptor | Kind::Pointer { .. } if host::is_on_stack(item.address) && !is_within(&kept) => {
                slots.push(slot)
            }
            Kind::AlwaysPointer if is_in_temporary() => slots.push(slot),
            _ => {}
        }
    }
    slots
}
