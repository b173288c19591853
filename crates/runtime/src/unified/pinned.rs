//! Pins the host's ordinary memory, so that kernels reach it at the host's addresses.
//!
//! A pin holds the physical pages, and would show a kernel old data once the addresses were unmapped and reused. So
//! only memory whose end the runtime hears of stays pinned. Any other is pinned for one directive.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use smallvec::SmallVec;

use crate::device;
use crate::driver::Gpu;
use crate::error::Result;
use crate::host::{self, HostRange};

/// Of a larger mapping, such as a file's, a directive pins only the part that it names.
const LARGEST_WHOLE_MAPPING: usize = 256 << 20;

struct Pin {
    end: usize,
    users: usize,
    /// False if the program had pinned it.
    is_own: bool,
}

/// By their starts.
static PINS: Mutex<BTreeMap<usize, Pin>> = Mutex::new(BTreeMap::new());
static KEPT: Mutex<BTreeMap<usize, Pins>> = Mutex::new(BTreeMap::new());
/// What is to be kept from the next launch on, with its protection. `malloc` adds to it, also within the driver.
static WAITING: Mutex<BTreeMap<usize, (HostRange, i32)>> = Mutex::new(BTreeMap::new());
static ANY_WAITING: AtomicBool = AtomicBool::new(false);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A use of some pins, by their starts.
#[derive(Default)]
pub struct Pins(SmallVec<[usize; 4]>);

impl Drop for Pins {
    fn drop(&mut self) {
        for start in &self.0 {
            let mut pins = lock(&PINS);
            let Some(pin) = pins.get_mut(start) else { continue };
            pin.users -= 1;
            if pin.users == 0
                && pins.remove(start).is_some_and(|pin| pin.is_own)
                && let Some(context) = device::in_use().next()
            {
                // It fails only once the device is of no more use.
                _ = context.gpu.visit(|gpu| gpu.unregister(*start));
            }
        }
    }
}

impl Pins {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a use of the pin that holds this address. Returns its end.
    fn share(&mut self, pins: &mut BTreeMap<usize, Pin>, address: usize) -> Option<usize> {
        let (&start, pin) = pins.range_mut(..=address).next_back().filter(|(_, pin)| address < pin.end)?;
        if !self.0.contains(&start) {
            pin.users += 1;
            self.0.push(start);
        }
        Some(pin.end)
    }

    fn add(&mut self, gpu: &Gpu, range: HostRange, protection: i32) -> Result<()> {
        let (mut pins, page) = (lock(&PINS), host::page_bytes());
        let (mut start, end) = (range.start / page * page, range.end.next_multiple_of(page));
        while start < end {
            if let Some(reached) = self.share(&mut pins, start) {
                start = reached;
                continue;
            }
            let gap = HostRange { start, end: pins.range(start..end).next().map_or(end, |(&next, _)| next) };
            pins.insert(start, Pin { end: gap.end, users: 0, is_own: register(gpu, gap, protection)? });
        }
        Ok(())
    }

    /// Pins the memory for a directive, unless it is so already. False if the process has none there.
    pub fn reach(&mut self, gpu: &Gpu, range: HostRange) -> Result<bool> {
        let mut address = range.start;
        while address < range.end {
            let reached = self.share(&mut lock(&PINS), address);
            if let Some(end) = reached {
                address = end;
                continue;
            }
            if gpu.allocation_at(address as u64).is_some() {
                return Ok(false);
            }
            let Some((mut mapping, protection)) = mapping_where(|it, _| it.contains(HostRange::new(address, 1))) else {
                return Ok(false);
            };
            // One byte stands for a pointer whose target has no known size.
            if mapping.len() > LARGEST_WHOLE_MAPPING {
                mapping = HostRange {
                    start: address,
                    end: if range.len() > 1 { range.end.min(mapping.end) } else { mapping.end },
                };
            }
            self.add(gpu, mapping, protection)?;
        }
        Ok(true)
    }
}

/// The driver pins pages for writing. Private ones that are read-only become copies, which changes nothing.
fn register(gpu: &Gpu, pages: HostRange, protection: i32) -> Result<bool> {
    // SAFETY: the pages never lose a right that they had.
    let protect = |protection| unsafe { libc::mprotect(pages.start as _, pages.len(), protection) == 0 };
    let is_unlocked = protection & PROT_WRITE == 0 && protect(protection | PROT_WRITE);
    let is_own = gpu.register(pages, protection & PROT_WRITE == 0 && !is_unlocked);
    if is_unlocked {
        protect(protection);
    }
    is_own.map_err(|error| error.note(format_args!("unified memory must pin the host's {pages} for the GPU")))
}

/// The first readable mapping of the process that is chosen by its extent and name, and its protection.
fn mapping_where(is_chosen: impl Fn(HostRange, &str) -> bool) -> Option<(HostRange, i32)> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let mut fields = line.split_whitespace();
        let ((start, end), rights) = (fields.next()?.split_once('-')?, fields.next()?);
        let range =
            HostRange { start: usize::from_str_radix(start, 16).ok()?, end: usize::from_str_radix(end, 16).ok()? };
        let allows = |right, protection| if rights.contains(right) { protection } else { 0 };
        let protection = PROT_READ | allows('w', PROT_WRITE) | allows('x', PROT_EXEC);
        (rights.contains('r') && is_chosen(range, fields.nth(3).unwrap_or_default())).then_some((range, protection))
    })
}

/// The memory is pinned from the next launch on, until it is released.
pub fn keep(range: HostRange, protection: i32) {
    lock(&WAITING).insert(range.start, (range, protection));
    ANY_WAITING.store(true, Ordering::Release);
}

pub fn release(start: usize) {
    if lock(&WAITING).remove(&start).is_none() {
        lock(&KEPT).remove(&start);
    }
}

/// Pins what is waiting, and the calling thread's stack.
pub fn catch_up(gpu: &Gpu) -> Result<()> {
    static MAIN_STACK: Once = Once::new();
    // Other threads' regions may reach the main thread's variables.
    MAIN_STACK.call_once(|| _ = mapping_where(|_, name| name == "[stack]").map(|(it, rights)| keep(it, rights)));
    if ANY_WAITING.load(Ordering::Acquire) {
        let mut kept = lock(&KEPT);
        loop {
            let mut waiting = lock(&WAITING);
            let Some((start, (range, protection))) = waiting.pop_first() else {
                ANY_WAITING.store(false, Ordering::Release);
                break;
            };
            drop(waiting);
            kept.entry(start).or_default().add(gpu, range, protection)?;
        }
    }
    pin_stack(gpu)
}

fn pin_stack(gpu: &Gpu) -> Result<()> {
    thread_local! {
        static LOWEST: Cell<usize> = const { Cell::new(usize::MAX) };
        static OF_THREAD: RefCell<Pins> = RefCell::default();
    }
    // All of the program's frames lie above this one.
    let marker = 0u8;
    let (here, stack) = (std::hint::black_box(&raw const marker) as usize, host::stack());
    if here >= LOWEST.get() || !stack.contains(HostRange::new(here, 1)) {
        return Ok(());
    }
    let used = HostRange { start: here, end: stack.end };
    LOWEST.set(here / host::page_bytes() * host::page_bytes());
    // SAFETY: neither has preconditions.
    if unsafe { libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()) } {
        return lock(&KEPT).entry(stack.end).or_default().add(gpu, used, PROT_READ | PROT_WRITE);
    }
    OF_THREAD.try_with(|pins| pins.borrow_mut().add(gpu, used, PROT_READ | PROT_WRITE)).unwrap_or(Ok(()))
}
