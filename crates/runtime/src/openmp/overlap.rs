//! `nowait` regions outside any parallel region, where libgomp has no other thread to give a task to.
//!
//! Such a region is started at once, on its predecessor's stream or a new one, and ended when something depends on
//! it or waits for it. To learn of those waits, the runtime stands between the program and libgomp for the calls
//! at the end of this file. Where it cannot, because libgomp was loaded first, a region runs to its end at once.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::LazyLock;

use heddle_abi::host_table::UNKNOWN_DEPENDENCE;

use super::tasks;
use crate::device::Context;
use crate::error;
use crate::host;
use crate::launch::{Call, Chain};
use crate::libgomp::{Dependences, LIBGOMP};
use crate::source::Source;

const ALL_MEMORY: usize = 0;
const MAX_CHAINS: usize = 16;
const MAX_CHAIN_LENGTH: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Dependence {
    address: usize,
    writes: bool,
}

#[derive(Default)]
struct Pending(RefCell<Vec<(Chain, Vec<Dependence>)>>);

thread_local! {
    static PENDING: Pending = Pending::default();
    /// Spares the threads that never defer a region the destructor of `PENDING`.
    static HAS_DEFERRED: Cell<bool> = const { Cell::new(false) };
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !error::is_ending() {
            self.0.take().into_iter().for_each(|(chain, _)| chain.complete(true));
        }
    }
}

/// GCC's list starts with the total and the number that write. If it starts with 0 instead, the total and the
/// numbers of `out`, `mutexinoutset` and `in` follow, and the rest are depend objects.
fn decode(list: Dependences) -> Vec<Dependence> {
    const OBJECT_IN: usize = 1;
    if list.is_null() {
        return vec![];
    }
    let word = |index: usize| host::load_pointer(list.wrapping_add(index) as usize);
    let (first, total, writers, plain) = match word(0) {
        0 => (5, word(1), word(2) + word(3), word(2) + word(3) + word(4)),
        total => (2, total, word(1), total),
    };
    let dependence = |index: usize| match word(first + index) {
        UNKNOWN_DEPENDENCE => Dependence { address: ALL_MEMORY, writes: true },
        address if index < plain => Dependence { address, writes: index < writers },
        object => Dependence {
            address: host::load_pointer(object),
            writes: host::load_pointer(object + host::POINTER_BYTES) != OBJECT_IN,
        },
    };
    (0..total).map(dependence).collect()
}

fn conflict(earlier: &[Dependence], later: &[Dependence]) -> bool {
    let pair = |a: &Dependence, b: &Dependence| {
        (a.writes || b.writes) && (a.address == b.address || a.address == ALL_MEMORY || b.address == ALL_MEMORY)
    };
    earlier.iter().any(|a| later.iter().any(|b| pair(a, b)))
}

/// Whether this thread's next `nowait` region can be given to [`start`].
pub fn is_possible() -> bool {
    static HEARS_OF_WAITS: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: it only looks up a name.
        let first = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"GOMP_taskwait".as_ptr()) };
        first == GOMP_taskwait as *mut c_void
    });
    (LIBGOMP.level)() == 0 && *HEARS_OF_WAITS && PENDING.try_with(|_| ()).is_ok()
}

fn take(mut chosen: impl FnMut(&Chain, &[Dependence]) -> bool) -> Vec<(Chain, Vec<Dependence>)> {
    if !HAS_DEFERRED.get() || error::is_ending() {
        return vec![];
    }
    let extract =
        |pending: &Pending| pending.0.borrow_mut().extract_if(.., |(chain, list)| chosen(chain, list)).collect();
    PENDING.try_with(extract).unwrap_or_default()
}

fn complete(chosen: impl FnMut(&Chain, &[Dependence]) -> bool) {
    take(chosen).into_iter().for_each(|(chain, _)| chain.complete(false));
}

pub fn complete_all() {
    complete(|_, _| true);
}

pub fn complete_predecessors(dependences: Dependences) {
    if HAS_DEFERRED.get() {
        let later = decode(dependences);
        complete(|_, earlier| conflict(earlier, &later));
    }
}

pub fn start(context: &'static Context, source: &Source, call: &Call, dependences: Dependences) {
    let own = decode(dependences);
    let can_follow =
        |chain: &Chain| chain.ends_quietly && chain.context.number == context.number && chain.len() < MAX_CHAIN_LENGTH;
    complete(|chain, earlier| conflict(earlier, &own) && !can_follow(chain));
    let mut predecessors = take(|_, earlier| conflict(earlier, &own));
    let (mut chain, mut list) = predecessors.pop().unwrap_or_else(|| (Chain::new(context), vec![]));
    let others: Vec<_> = predecessors.iter().map(|(chain, _)| chain).collect();
    source.run(|| chain.start(source.clone(), call, &others));
    own.into_iter().for_each(|dependence| list.extend((!list.contains(&dependence)).then_some(dependence)));
    HAS_DEFERRED.set(true);
    let oldest = PENDING.with(|pending| {
        let mut pending = pending.0.borrow_mut();
        pending.extend(predecessors.into_iter().chain([(chain, list)]));
        (pending.len() > MAX_CHAINS).then(|| pending.remove(0).0)
    });
    oldest.into_iter().for_each(|chain| chain.complete(false));
}

/// Passes calls on to libgomp. Their parameters are all integers or pointers.
macro_rules! hooks {
    ($($name:ident($($parameter:ident),*): $before:expr, $after:expr;)*) => {
        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: usize),*) {
            type Function = unsafe extern "C" fn($($parameter: usize),*);
            // SAFETY: the type is the function's.
            static NEXT: LazyLock<Function> = LazyLock::new(|| unsafe { LIBGOMP.function(stringify!($name)) });
            $before;
            // SAFETY: the arguments are the program's own.
            unsafe { NEXT($($parameter),*) };
            $after;
        })*
    };
}

hooks! {
    GOMP_barrier(): complete_all(), {};
    GOMP_loop_end(): complete_all(), {};
    GOMP_sections_end(): complete_all(), {};
    GOMP_taskgroup_end(): {}, complete_all();
    GOMP_taskwait(): complete_all(), {};
    GOMP_taskwait_depend(list): complete_predecessors(list as Dependences), {};
    GOMP_taskwait_depend_nowait(list): complete_predecessors(list as Dependences), {};
    GOMP_task(a, b, c, d, e, f, g, list, i, j): tasks::announce(list as Dependences), {};
    GOMP_taskloop(a, b, c, d, e, f, g, h, i, j, k): {}, complete_all();
    GOMP_taskloop_ull(a, b, c, d, e, f, g, h, i, j, k): {}, complete_all();
    GOMP_teams_reg(a, b, c, d, e): {}, complete_all();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_readers_of_one_address_are_independent() {
        let list = |words: &[usize]| decode(words.as_ptr());
        let (reads, writes, object) = (list(&[1, 0, 64]), list(&[2, 1, 64, 72]), [64usize, 3]);
        assert!(!conflict(&reads, &reads));
        assert!(conflict(&reads, &writes) && conflict(&writes, &reads));
        assert!(!conflict(&writes, &list(&[0, 1, 0, 0, 1, 72])));
        assert!(conflict(&reads, &list(&[0, 1, 0, 1, 0, 64])));
        assert!(conflict(&reads, &list(&[0, 1, 0, 0, 0, object.as_ptr() as usize])));
        assert!(conflict(&reads, &list(&[1, 1, 0])));
    }
}
