//! Tells the checker when the host crashes on a device address.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use heddle_vgpu::memory::DEVICE_ADDRESSES;

use crate::check;

static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

pub fn watch() {
    // SAFETY: zeros are a valid action, and the handler has the type that its flag asks for.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, _) = (std::mem::zeroed(), std::mem::zeroed());
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        EARLIER.get_or_init(|| earlier);
    }
}

/// Steps aside, so that the access faults again and gets what it would have without the checker.
unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes the signal's description, and the action is one that it gave.
    unsafe {
        libc::sigaction(signal, EARLIER.get().unwrap_or(&std::mem::zeroed()), std::ptr::null_mut());
        let address = (*info).si_addr() as u64;
        if (*info).si_code <= 0 {
            // It was sent, and so would not come again.
            libc::raise(signal);
        } else if DEVICE_ADDRESSES.contains(&address) {
            check::crashed_at(address);
        }
    }
}
