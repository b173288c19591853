//! The driver API's own rules: order in streams, sticky faults, bounds and logs.

#![allow(clippy::undocumented_unsafe_blocks, reason = "every call gets live handles and buffers of the right size")]

use std::ffi::{CStr, CString};
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering};

use heddle_virtual_driver::*;

const HEADER: &str = ".version 6.0\n.target sm_70\n.address_size 64\n";

/// Waits for the first word to be set, then copies the second's to the third.
const RELAY: &str = ".visible .entry main(.param .u64 gate, .param .u64 from, .param .u64 to) {
    .reg .u64 %d; .reg .u32 %r; .reg .pred %p; ld.param.u64 %d, [gate];
    wait: ld.volatile.u32 %r, [%d]; setp.eq.u32 %p, %r, 0; @%p bra wait;
    ld.param.u64 %d, [from]; ld.u32 %r, [%d]; ld.param.u64 %d, [to]; st.u32 [%d], %r; }";

macro_rules! call {
    ($($call:tt)*) => { assert_eq!(unsafe { $($call)* }, Status::SUCCESS) };
}

/// A call whose first parameter receives the answer.
macro_rules! get {
    ($name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        call!($name(Out::from(&mut answer) $(, $argument)*));
        answer
    }};
}

/// A context of the test's own, with the kernel and a closed gate.
struct Relay {
    kernel: Handle,
    gate: u64,
    words: u64,
}

impl Relay {
    fn new() -> Relay {
        let _: Handle = get!(cuCtxCreate_v2(0, 0));
        let text = CString::new(format!("{HEADER}{RELAY}")).unwrap();
        let module = get!(cuModuleLoadData(text.as_ptr()));
        let kernel = get!(cuModuleGetFunction(module, c"main".as_ptr()));
        Relay { kernel, gate: get!(cuMemHostAlloc(4, 0)), words: get!(cuMemAlloc_v2(12)) }
    }

    fn launch(&self, from: u64, to: u64, stream: Handle) {
        let parameters = [&self.gate, &from, &to].map(|word| std::ptr::from_ref(word).cast());
        call!(cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters.as_ptr(), null()));
    }

    fn open(&self) {
        unsafe { AtomicU32::from_ptr(self.gate as *mut u32) }.store(1, Ordering::SeqCst);
    }

    fn words(&self) -> [u32; 3] {
        let mut words = [0; 3];
        call!(cuMemcpyDtoH_v2(words.as_mut_ptr() as u64, self.words, 12));
        words
    }
}

#[test]
fn work_follows_its_stream_and_the_events_that_it_waits_for() {
    let relay = Relay::new();
    let (first, second, event) = (get!(cuStreamCreate(1)), get!(cuStreamCreate(1)), get!(cuEventCreate(0)));
    relay.launch(relay.gate, relay.words, first);
    let mut value = 5u32;
    call!(cuMemcpyHtoDAsync_v2(relay.words + 4, &raw const value as u64, 4, first));
    value = 6;
    call!(cuEventRecord(event, first));
    call!(cuStreamWaitEvent(second, event, 0));
    call!(cuMemcpyDtoDAsync_v2(relay.words + 8, relay.words + 4, 4, second));
    assert_eq!(unsafe { [cuStreamQuery(second), cuEventQuery(event)] }, [Status::NOT_READY; 2]);
    assert_eq!(relay.words(), [0; 3]);
    relay.open();
    call!(cuStreamSynchronize(second));
    assert_eq!((relay.words(), std::hint::black_box(value)), ([1, 5, 5], 6));
}

#[test]
fn blocking_streams_are_ordered_with_the_default_one() {
    let relay = Relay::new();
    let stream = get!(cuStreamCreate(0));
    relay.launch(relay.gate, relay.words, Handle::NULL);
    call!(cuMemcpyDtoDAsync_v2(relay.words + 4, relay.words, 4, stream));
    relay.open();
    assert_eq!(relay.words(), [1, 1, 0]);
}

#[test]
fn a_fault_poisons_its_context_and_tells_its_story() {
    let relay = Relay::new();
    relay.open();
    relay.launch(relay.words, 0x1000, Handle::NULL);
    assert_eq!(unsafe { [cuCtxSynchronize(), cuMemsetD8_v2(relay.words, 0, 1)] }, [Status::ILLEGAL_ADDRESS; 2]);
    let mut story = null();
    call!(cuGetErrorString(Status::ILLEGAL_ADDRESS, Out::from(&mut story)));
    assert_eq!(
        unsafe { CStr::from_ptr(story) },
        c"illegal memory access: 4-byte write at 0x1000, outside device memory (team 0, thread 0, in `main` at PTX line 7)"
    );
    assert_eq!(Relay::new().words(), [0; 3]);
}

#[test]
fn copies_sizes_and_handles_are_checked() {
    let (relay, buffer, stream) = (Relay::new(), [0u8; 16], get!(cuStreamCreate(0)));
    let host = buffer.as_ptr() as u64;
    call!(cuStreamDestroy_v2(stream));
    unsafe {
        assert_eq!(cuMemcpyHtoD_v2(relay.words, host, 13), Status::INVALID_VALUE);
        assert_eq!(cuMemcpyHtoD_v2(host, host, 1), Status::INVALID_VALUE);
        assert_eq!(cuMemcpyDtoH_v2(relay.words, relay.words, 1), Status::INVALID_VALUE);
        assert_eq!(cuMemAlloc_v2(Out::from(&mut 0), u64::MAX), Status::OUT_OF_MEMORY);
        assert_eq!(cuStreamSynchronize(stream), Status::INVALID_HANDLE);
        assert_eq!([cuMemFree_v2(relay.words), cuMemFree_v2(relay.words)], [Status::SUCCESS, Status::INVALID_VALUE]);
    }
}

#[test]
fn refused_ptx_is_explained_in_the_log() {
    Relay::new();
    for (text, status, message) in [
        (format!("{HEADER}\n.func f( {{"), Status::INVALID_PTX, "PTX line 5: expected `.param`, found `{`"),
        (HEADER.replace("6.0", "12.0"), Status::UNSUPPORTED_PTX_VERSION, "this is PTX 12.0"),
        (HEADER.replace("70", "100"), Status::INVALID_PTX, "this is code for sm_100"),
    ] {
        let (text, mut log) = (CString::new(text).unwrap(), [0u8; 200]);
        let values = [log.as_mut_ptr() as usize, log.len()];
        let mut module = Handle::NULL;
        assert_eq!(
            unsafe { cuModuleLoadDataEx(Out::from(&mut module), text.as_ptr(), 2, [5, 6].as_ptr(), values.as_ptr()) },
            status
        );
        assert!(log.starts_with(message.as_bytes()), "{}", log.escape_ascii());
    }
}

#[test]
fn linked_inputs_see_each_other() {
    Relay::new();
    let mut link = Handle::NULL;
    call!(cuLinkCreate_v2(0, null(), null(), Out::from(&mut link)));
    for item in [".extern .global .u32 x; .visible .global .u64 p = generic(x);", ".visible .global .u32 x = 42;"] {
        let text = format!("{HEADER}{item}");
        call!(cuLinkAddData_v2(link, 1, text.as_ptr(), text.len(), 0, 0, 0, 0));
    }
    let mut image = null();
    call!(cuLinkComplete(link, Out::from(&mut image), Out::from(&mut 0)));
    let module = get!(cuModuleLoadData(image.cast()));
    let (mut address, mut value) = (0u64, 0u32);
    let pointer = get!(cuModuleGetGlobal_v2(Out::from(&mut 0), module, c"p".as_ptr()));
    call!(cuMemcpyDtoH_v2(&raw mut address as u64, pointer, 8));
    call!(cuMemcpyDtoH_v2(&raw mut value as u64, address, 4));
    assert_eq!(value, 42);
}
