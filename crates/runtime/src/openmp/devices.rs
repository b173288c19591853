//! Device numbers, and the routines that ask about them.

use std::ffi::{CStr, c_char};
use std::sync::Once;

use super::interop::text_routine;
use crate::device::{self, Context};
use crate::error::{Result, error, say};
use crate::host::HostRange;
use crate::libgomp::{HOST_FALLBACK, LIBGOMP};
use crate::queue::QueueName;
use crate::settings::{Offload, SETTINGS};
use crate::source::Source;

/// In a directive's call, where the host is [`HOST_FALLBACK`].
const NO_DEVICE_CLAUSE: i32 = -1;
/// OpenMP's named device numbers.
const INITIAL_DEVICE: i32 = -1;
const INVALID_DEVICE: i32 = -4;
const DEFAULT_DEVICE: i32 = -5;

#[derive(Clone, Copy)]
pub enum Executor {
    Host,
    Device(&'static Context),
}

/// Where a directive runs.
pub fn for_directive(number: i32) -> Result<Executor> {
    let place = place_of_directive(number)?;
    if let Executor::Host = place {
        crate::waits::forbid();
    }
    Ok(place)
}

fn place_of_directive(number: i32) -> Result<Executor> {
    let number = match number {
        NO_DEVICE_CLAUSE => DEFAULT_DEVICE,
        HOST_FALLBACK => return Ok(Executor::Host),
        number => number,
    };
    if SETTINGS.offload == Offload::Mandatory && device::all()?.is_empty() {
        return Err(error!("OMP_TARGET_OFFLOAD is mandatory, but there is no device")
            .help("HEDDLE_DEVICE=virtual runs the program on the virtual GPU"));
    }
    let place = for_routine(number)?;
    if place.is_none() && !device::all()?.is_empty() {
        static WARNING: Once = Once::new();
        let number = if number == DEFAULT_DEVICE { omp_get_default_device() } else { number };
        WARNING.call_once(|| say(format_args!("warning: there is no device {number}, so the host stands in for it")));
    }
    Ok(place.unwrap_or(Executor::Host))
}

/// `None` if there is no such device.
pub fn for_routine(number: i32) -> Result<Option<Executor>> {
    let number = if number == DEFAULT_DEVICE { omp_get_default_device() } else { number };
    let devices = device::all()?;
    if number == INITIAL_DEVICE || number == devices.len() as i32 {
        return Ok(Some(Executor::Host));
    }
    match usize::try_from(number).ok().and_then(|index| devices.get(index)) {
        Some(device) => Ok(Some(Executor::Device(device.context()?))),
        None if number == INVALID_DEVICE => Err(error!("the device number is `omp_invalid_device`")),
        None if SETTINGS.offload == Offload::Mandatory => {
            Err(error!("OMP_TARGET_OFFLOAD is mandatory, but there is no device {number}")
                .note(format_args!("the program sees {} devices", devices.len())))
        }
        None => Ok(None),
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_devices() -> i32 {
    Source::routine("omp_get_num_devices").run(device::all).len() as i32
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_default_device() -> i32 {
    match (LIBGOMP.default_device)() {
        // Since GCC 13, libgomp starts so if offloading is mandatory and it has no device of its own.
        INVALID_DEVICE if SETTINGS.offload == Offload::Mandatory && !SETTINGS.names_default_device => 0,
        number => number,
    }
}

/// Defines routines without parameters as others under new names. Fortran's have a trailing underscore.
macro_rules! synonyms {
    ($($name:ident = $routine:ident;)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            $routine()
        })*
    };
}

synonyms! {
    omp_get_num_devices_ = omp_get_num_devices;
    omp_get_initial_device = omp_get_num_devices;
    omp_get_initial_device_ = omp_get_num_devices;
    omp_get_device_num = omp_get_num_devices;
    omp_get_device_num_ = omp_get_num_devices;
    omp_get_default_device_ = omp_get_default_device;
}

fn unique_name(number: i32) -> Option<&'static CStr> {
    Source::routine("omp_get_uid_from_device").run(|| {
        let name = |place| {
            if let Executor::Device(context) = place { context.unique_name() } else { Ok(c"OMP_INITIAL_DEVICE") }
        };
        for_routine(number)?.map(name).transpose()
    })
}

text_routine!(omp_get_uid_from_device, omp_get_uid_from_device_(number: i32) = unique_name(number));

#[unsafe(no_mangle)]
extern "C" fn omp_get_uid_from_device_8_(start: &mut *const c_char, length: &mut usize, number: i64) {
    omp_get_uid_from_device_(start, length, number.try_into().unwrap_or(i32::MAX));
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_device_from_uid_(start: usize, length: usize) -> i32 {
    let is_named = |&number: &i32| {
        unique_name(number).is_some_and(|name| name.to_bytes() == HostRange::new(start, length).bytes())
    };
    (INITIAL_DEVICE..omp_get_num_devices()).find(is_named).unwrap_or(INVALID_DEVICE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_device_from_uid(name: *const c_char) -> i32 {
    // SAFETY: the routine's contract.
    omp_get_device_from_uid_(name as usize, if name.is_null() { 0 } else { unsafe { libc::strlen(name) } })
}

/// Even a hard pause keeps mapped data, as OpenMP allows; both kinds give back the memory that is only cached.
fn pause(context: &Context, source: &Source) -> Result<()> {
    context.session(source, QueueName::Private, |session| session.give_back_memory())
}

#[unsafe(no_mangle)]
extern "C" fn omp_pause_resource(kind: i32, number: i32) -> i32 {
    let source = Source::routine("omp_pause_resource");
    source.run(|| match for_routine(number)? {
        Some(Executor::Host) => Ok((LIBGOMP.pause_host)(kind)),
        Some(Executor::Device(context)) => pause(context, &source).map(|()| 0),
        None => Ok(-1),
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_pause_resource_all(kind: i32) -> i32 {
    let source = Source::routine("omp_pause_resource_all");
    source.run(|| device::in_use().try_for_each(|context| pause(context, &source)));
    (LIBGOMP.pause_host)(kind)
}

#[unsafe(no_mangle)]
extern "C" fn omp_pause_resource_(kind: &i32, number: &i32) -> i32 {
    omp_pause_resource(*kind, *number)
}

#[unsafe(no_mangle)]
extern "C" fn omp_pause_resource_all_(kind: &i32) -> i32 {
    omp_pause_resource_all(*kind)
}
