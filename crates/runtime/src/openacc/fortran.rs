//! The procedures behind the `openacc` module, GCC's or that of include/openacc.f90. They take their arguments by reference.

use super::ASYNC_SYNC;
use super::data::{self, acc_is_present};
use super::devices::{self, *};
use super::peers::{acc_memcpy_d2d, acc_memcpy_d2d_async};
use super::queues::*;
use crate::host::{self, HostRange};

/// The start of gfortran's descriptor of an assumed-rank array. Its dimensions follow.
#[repr(C)]
struct Descriptor {
    start: usize,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: i8,
    kind: i8,
    attribute: i16,
    span: isize,
}

#[repr(C)]
struct Dimension {
    stride: isize,
    lower: isize,
    upper: isize,
}

/// # Safety
/// `array` must describe a contiguous array.
unsafe fn extent(array: *const Descriptor) -> HostRange {
    // SAFETY: the caller's promise.
    let (array, dimensions) =
        unsafe { (&*array, host::array(array.add(1).cast::<Dimension>(), (*array).rank as usize)) };
    let elements: usize =
        dimensions.iter().map(|dimension| (dimension.upper - dimension.lower + 1).max(0) as usize).product();
    HostRange::new(array.start, elements * array.element_bytes)
}

/// Defines a routine's three forms: with a 32-bit length, with a 64-bit one, and with a whole array.
macro_rules! ranges {
    ($($name:literal($($queue:ident)?) $(-> $answer:ty)? = |$host:ident| $work:expr;)*) => {
        $(const _: () = {
            fn apply($host: HostRange $(, $queue: i32)?) $(-> $answer)? {
                $work
            }

            #[unsafe(export_name = concat!($name, "_32_h_"))]
            extern "C" fn short(start: usize, bytes: &i32 $(, $queue: &i32)?) $(-> $answer)? {
                apply(HostRange::new(start, (*bytes).max(0) as usize) $(, *$queue)?)
            }

            #[unsafe(export_name = concat!($name, "_64_h_"))]
            extern "C" fn long(start: usize, bytes: &i64 $(, $queue: &i32)?) $(-> $answer)? {
                apply(HostRange::new(start, (*bytes).max(0) as usize) $(, *$queue)?)
            }

            #[unsafe(export_name = concat!($name, "_array_h_"))]
            unsafe extern "C" fn whole(array: *const Descriptor $(, $queue: &i32)?) $(-> $answer)? {
                // SAFETY: the module's interface declares the array contiguous.
                apply(unsafe { extent(array) } $(, *$queue)?)
            }
        };)*
    };
}

/// An array of size 0 is nothing unusual in Fortran.
fn act(action: data::Action, routine: &'static str, host: HostRange, queue: i32) {
    if !host.is_empty() {
        action.apply(routine, host, queue);
    }
}

macro_rules! actions {
    ($($name:literal($($queue:ident)?) = $action:ident;)*) => {
        ranges! { $($name($($queue)?) = |host| act(data::$action, $name, host, [$($queue,)? ASYNC_SYNC][0]);)* }
    };
}

ranges! {
    "acc_is_present"() -> i32 = |host| acc_is_present(host.start, host.len());
}

actions! {
    "acc_copyin"() = COPYIN;
    "acc_copyin_async"(queue) = COPYIN;
    "acc_present_or_copyin"() = COPYIN;
    "acc_create"() = CREATE;
    "acc_create_async"(queue) = CREATE;
    "acc_present_or_create"() = CREATE;
    "acc_copyout"() = COPYOUT;
    "acc_copyout_async"(queue) = COPYOUT;
    "acc_copyout_finalize"() = COPYOUT_FINALIZE;
    "acc_copyout_finalize_async"(queue) = COPYOUT_FINALIZE;
    "acc_delete"() = DELETE;
    "acc_delete_async"(queue) = DELETE;
    "acc_delete_finalize"() = DELETE_FINALIZE;
    "acc_delete_finalize_async"(queue) = DELETE_FINALIZE;
    "acc_update_device"() = UPDATE_DEVICE;
    "acc_update_device_async"(queue) = UPDATE_DEVICE;
    "acc_update_self"() = UPDATE_SELF;
    "acc_update_self_async"(queue) = UPDATE_SELF;
}

macro_rules! by_reference {
    ($($name:ident($($parameter:ident),*) $(-> $answer:ty)?;)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_h_"))]
            extern "C" fn procedure($($parameter: &i32),*) $(-> $answer)? {
                $name($(*$parameter),*)
            }
        };)*
    };
}

by_reference! {
    acc_get_num_devices(kind) -> i32;
    acc_set_device_type(kind);
    acc_get_device_type() -> i32;
    acc_set_device_num(number, kind);
    acc_get_device_num(kind) -> i32;
    acc_init(kind);
    acc_shutdown(kind);
    acc_async_test(queue) -> i32;
    acc_async_test_all() -> i32;
    acc_wait(queue);
    acc_wait_async(queue, waiter);
    acc_wait_all();
    acc_wait_all_async(waiter);
    acc_init_device(number, kind);
    acc_shutdown_device(number, kind);
    acc_get_default_async() -> i32;
    acc_set_default_async(queue);
    acc_async_test_device(queue, device) -> i32;
    acc_async_test_all_device(device) -> i32;
    acc_wait_device(queue, device);
    acc_wait_device_async(queue, waiter, device);
    acc_wait_all_device(device);
    acc_wait_all_device_async(waiter, device);
}

/// Fortran counts from 1.
#[unsafe(no_mangle)]
unsafe extern "C" fn acc_wait_any_h_(count: &i32, queues: *const i32) -> i32 {
    // SAFETY: the routine's contract.
    let index = unsafe { acc_wait_any(*count, queues) };
    index + i32::from(index >= 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_wait_any_device_h_(count: &i32, queues: *const i32, device: &i32) -> i32 {
    // SAFETY: the routine's contract.
    let index = unsafe { acc_wait_any_device(*count, queues, *device) };
    index + i32::from(index >= 0)
}

// These are defined in data.rs, for C.
// SAFETY: the signatures are those of OpenACC.
unsafe extern "C" {
    safe fn acc_malloc(bytes: usize) -> u64;
    safe fn acc_map_data(host: usize, device: usize, bytes: usize);
    safe fn acc_memcpy_to_device(to: usize, from: usize, bytes: usize);
    safe fn acc_memcpy_to_device_async(to: usize, from: usize, bytes: usize, queue: i32);
    safe fn acc_memcpy_from_device(to: usize, from: usize, bytes: usize);
    safe fn acc_memcpy_from_device_async(to: usize, from: usize, bytes: usize, queue: i32);
    safe fn acc_memcpy_device(to: usize, from: usize, bytes: usize);
    safe fn acc_memcpy_device_async(to: usize, from: usize, bytes: usize, queue: i32);
    safe fn acc_attach_async(pointer: usize, queue: i32);
    safe fn acc_detach_async(pointer: usize, queue: i32);
    safe fn acc_detach_finalize_async(pointer: usize, queue: i32);
}

/// Defines a routine's forms with a 32-bit count of bytes and with a 64-bit one. Addresses come before the count.
macro_rules! counted {
    ($($name:ident($($address:ident),*; $($number:ident),*) $(-> $answer:ty)?;)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_32_h_"))]
            extern "C" fn short($($address: usize,)* bytes: &i32 $(, $number: &i32)*) $(-> $answer)? {
                long($($address,)* &i64::from(*bytes) $(, $number)*)
            }

            #[unsafe(export_name = concat!(stringify!($name), "_64_h_"))]
            extern "C" fn long($($address: usize,)* bytes: &i64 $(, $number: &i32)*) $(-> $answer)? {
                $name($($address,)* (*bytes).max(0) as usize $(, *$number)*)
            }
        };)*
    };
}

counted! {
    acc_malloc(;) -> u64;
    acc_map_data(host, device;);
    acc_memcpy_to_device(to, from;);
    acc_memcpy_to_device_async(to, from; queue);
    acc_memcpy_from_device(to, from;);
    acc_memcpy_from_device_async(to, from; queue);
    acc_memcpy_device(to, from;);
    acc_memcpy_device_async(to, from; queue);
    acc_memcpy_d2d(to, from; to_device, from_device);
    acc_memcpy_d2d_async(to, from; to_device, from_device, queue);
}

/// The directive reader turns most calls of these into directives, since gfortran may pass a copy of the pointer. The
/// copy is not present, which is an error.
macro_rules! pointers {
    ($($name:literal = $work:ident;)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!($name, "_h_"))]
            extern "C" fn now(descriptor: usize) {
                $work(descriptor, ASYNC_SYNC);
            }

            #[unsafe(export_name = concat!($name, "_async_h_"))]
            extern "C" fn queued(descriptor: usize, queue: &i32) {
                $work(descriptor, *queue);
            }
        };)*
    };
}

pointers! {
    "acc_attach" = acc_attach_async;
    "acc_detach" = acc_detach_async;
    "acc_detach_finalize" = acc_detach_finalize_async;
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_property_h_(number: i32, kind: i32, property: i32) -> u64 {
    acc_get_property(number, kind, property)
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_property_string_h_(number: i32, kind: i32, property: i32, start: usize, length: usize) {
    let text = devices::property_text(number, kind, property).unwrap_or_default().to_bytes();
    HostRange::new(start, length).fill(b' ');
    HostRange::new(start, length).part(0, text.len()).store(&text[..text.len().min(length)]);
}
