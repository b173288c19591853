//! A thread that gives idle device memory back, for the other processes and libraries on the same GPU.
//!
//! The program's own threads cannot do it: a rank that waits in MPI does not come by the runtime.

use std::sync::{Mutex, Once};

use super::pool::{ALWAYS_KEPT_BYTES, TICK};
use crate::device::{self, Context};
use crate::error::Result;

/// Held during a tick, so that the driver does not shut down under one.
static HAS_EXITED: Mutex<bool> = Mutex::new(false);

pub fn start(device: usize) {
    extern "C" fn at_exit() {
        // In a child of `fork` the lock may be held for ever, by a thread that is not there.
        for _ in 0..100 {
            match HAS_EXITED.try_lock() {
                Ok(mut has_exited) => return *has_exited = true,
                Err(_) => std::thread::sleep(TICK / 100),
            }
        }
    }
    static AT_EXIT: Once = Once::new();
    // SAFETY: the library is never unloaded. Handlers run in reverse order, so this one runs before the driver's own.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    let watch = move || {
        let (context, mut directive) = (device::all().ok()?[device].context().ok()?, 0);
        let incarnation = context.state.lock().ok()?.incarnation;
        while trim(context, incarnation, &mut directive).ok()? {
            std::thread::sleep(TICK);
        }
        Some(())
    };
    // Without the thread the pool only keeps more.
    _ = std::thread::Builder::new().name("heddle-pool".into()).spawn(watch);
}

/// `directive` numbers the last tick. False if there is nothing more to watch.
fn trim(context: &Context, incarnation: Option<u64>, directive: &mut u64) -> Result<bool> {
    let (gpu, mut state) = (&context.gpu, context.state.lock().unwrap());
    let has_exited = HAS_EXITED.lock().unwrap();
    if *has_exited || state.incarnation != incarnation || gpu.live_incarnation() != incarnation {
        return Ok(false);
    }
    gpu.make_current()?;
    let device::State { table, queues, memory, .. } = &mut *state;
    let has_rested = std::mem::replace(directive, table.begin_directive()) + 1 == *directive;
    for queue in queues.all().filter(|queue| has_rested && !queue.is_busy()) {
        for stack in queue.buffers.iter_mut().filter_map(|it| it.take_if(|it| it.bytes > ALWAYS_KEPT_BYTES)) {
            memory.pool.free(gpu, stack)?;
        }
    }
    let expired = memory.pool.tick();
    // Freeing waits for the device, which must not hold up the program's directives.
    drop(state);
    expired.into_iter().try_for_each(|address| gpu.free(address)).map(|()| true)
}
