//! Puts off the wait at the end of a directive for as long as nothing can observe it.
//!
//! The plugin's `waits.cc` instruments every function of a file that has directives. Such a function permits the
//! delay around each directive. While a wait is owed, it calls in here before anything that could tell: a call or a
//! return that may leave instrumented code, assembly, and volatile or atomic accesses. So clocks, libraries, other
//! threads and the program's end all see finished work. The session decides whether the work itself is unobservable.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::device;
use crate::host;
use crate::queue::QueueName;
use crate::registry;
use crate::source::Source;

/// A host that makes this many calls and returns after a directive has work of its own, which their tests would slow.
const MOST_TESTS: u32 = 256;

/// What the instrumented code of one executable or shared library shares.
#[derive(Clone, Copy)]
struct Binary {
    /// How many threads owe a wait. The code calls in only if that is not 0.
    debtors: &'static AtomicU32,
    /// Each is the distance from itself to a place in an instrumented function.
    functions: &'static [i32],
}

thread_local! {
    static PERMIT: Cell<Option<Binary>> = const { Cell::new(None) };
    /// With the device's number.
    static OWED: Cell<Option<(Binary, usize)>> = const { Cell::new(None) };
    static TESTS: Cell<u32> = const { Cell::new(0) };
}

unsafe extern "C" {
    /// The start of the function around the byte before `address`, or 0 if it has no unwinding tables.
    safe fn _Unwind_FindEnclosingFunction(address: usize) -> usize;
}

/// What is known of the binary that last owed a wait.
#[derive(Default)]
struct Functions {
    /// Its list, and the registry's generation.
    key: (usize, u64),
    starts: FxHashSet<usize>,
    is_instrumented: FxHashMap<usize, bool>,
}

impl Binary {
    fn is_instrumented(self, address: usize) -> bool {
        static KNOWN: Mutex<Option<Functions>> = Mutex::new(None);
        let (mut known, key) = (KNOWN.lock().unwrap(), (self.functions.as_ptr() as usize, registry::generation()));
        known.take_if(|known| known.key != key);
        let Functions { starts, is_instrumented, .. } = known.get_or_insert_with(|| {
            let places = self.functions.iter().map(|it| (it as *const i32 as usize).wrapping_add_signed(*it as isize));
            let starts = places.map(|place| _Unwind_FindEnclosingFunction(place + 1)).filter(|&start| start != 0);
            Functions { key, starts: starts.collect(), ..Functions::default() }
        });
        *is_instrumented.entry(address).or_insert_with(|| starts.contains(&_Unwind_FindEnclosingFunction(address + 1)))
    }
}

/// Permits the delay from here on, or with nulls no longer.
#[unsafe(no_mangle)]
unsafe extern "C" fn heddle_defer(debtors: Option<&'static AtomicU32>, start: *const i32, stop: *const i32) {
    // SAFETY: the two are the ends of the binary's section of functions.
    let functions = unsafe { host::array(start, (stop as usize - start as usize) / size_of::<i32>()) };
    PERMIT.set(debtors.map(|debtors| Binary { debtors, functions }));
}

/// Control is about to go to `address`, which is 0 for something that can observe the device.
#[unsafe(no_mangle)]
extern "C" fn heddle_before(address: usize) {
    let Some((binary, _)) = OWED.get() else { return };
    if address == 0 || TESTS.replace(TESTS.get() + 1) >= MOST_TESTS || !binary.is_instrumented(address) {
        pay();
    }
}

pub fn is_permitted() -> bool {
    PERMIT.get().is_some()
}

/// This thread's directive has ended without its wait, as it was permitted to.
pub fn owe(device: usize) {
    if let (Some(binary), None) = (PERMIT.get(), OWED.get()) {
        binary.debtors.fetch_add(1, Ordering::Relaxed);
        OWED.set(Some((binary, device)));
        TESTS.set(0);
    }
}

fn cancel() -> Option<usize> {
    let (binary, device) = OWED.take()?;
    binary.debtors.fetch_sub(1, Ordering::Relaxed);
    Some(device)
}

/// This thread is about to use a device, whose session takes over any wait that is owed there.
pub fn before_session(device: usize) {
    match OWED.get() {
        Some((_, owed)) if owed != device => pay(),
        _ => _ = cancel(),
    }
}

fn pay() {
    let Some(number) = cancel() else { return };
    let (source, permit) = (Source::routine("a wait for earlier regions"), PERMIT.take());
    source.run(|| device::all()?[number].context()?.cleanup(&source, QueueName::Private, |_| Ok(())));
    PERMIT.set(permit);
}

/// The current directive is about to run other code of the program's, or to leave work to another thread.
pub fn forbid() {
    PERMIT.set(None);
    pay();
}
