//! What the driver does about the process that it is in.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::check;
use crate::memory::MEMORY;
use crate::status::{Result, Status};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

pub fn start() {
    extern "C" fn in_child() {
        IS_CHILD.store(true, Ordering::Relaxed);
    }
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: the handler only stores a flag, and `dlsym` only looks up a name.
        let has_mpi = unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
            !libc::dlsym(libc::RTLD_DEFAULT, c"PMPI_Init".as_ptr()).is_null()
        };
        // An ordinary MPI reads and writes the device addresses that a program hands it.
        if has_mpi {
            MEMORY.open_to_host();
            check::opened_to_host();
        }
    });
}

/// As with NVIDIA's driver, a child of `fork` can use nothing once its parent has started the driver.
pub fn refuse_child() -> Result {
    if IS_CHILD.load(Ordering::Relaxed) { Err(Status::NOT_INITIALIZED) } else { Ok(()) }
}
