//! Which device each host thread uses, and the routines that choose and describe devices.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use super::directives::in_data_region;
use crate::device::{self, Context, Device};
use crate::error::{Result, error, say};
use crate::queue::QueueName;
use crate::settings::{Offload, SETTINGS};
use crate::source::Source;

/// The values of `acc_device_t`.
const CURRENT: i32 = -1;
const NONE: i32 = 0;
const DEFAULT: i32 = 1;
const HOST: i32 = 2;
const NOT_HOST: i32 = 4;
const NVIDIA: i32 = 5;
const RADEON: i32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Host = HOST as isize,
    Nvidia = NVIDIA as isize,
}

#[derive(Clone, Copy)]
struct Choice {
    kind: Type,
    number: usize,
}

/// The latest choice of any thread, which threads that have made none start with.
static LATEST: Mutex<Option<Choice>> = Mutex::new(None);
/// Whether the host and the GPUs have been used since they were last shut down.
static ACTIVE: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
thread_local!(static OWN: Cell<Option<Choice>> = const { Cell::new(None) });

impl Type {
    /// `None` if the program has no such device.
    fn available(code: i32) -> Result<Option<Type>> {
        let gpu = || device::all().map(|gpus| (!gpus.is_empty()).then_some(Type::Nvidia));
        match (code, SETTINGS.acc_device_type.as_deref()) {
            (CURRENT, _) => choice().map(|choice| Some(choice.kind)),
            (HOST, _) | (DEFAULT, Some("host")) => Ok(Some(Type::Host)),
            (NVIDIA | NOT_HOST, _) | (DEFAULT, Some("nvidia" | "not_host")) => gpu(),
            (DEFAULT, None | Some("default")) if SETTINGS.offload == Offload::Mandatory => gpu(),
            (DEFAULT, None | Some("default")) => Ok(gpu()?.or(Some(Type::Host))),
            (DEFAULT, Some(other)) if other != "radeon" => {
                Err(error!("ACC_DEVICE_TYPE is `{other}`, but must be nvidia or host"))
            }
            (DEFAULT | NONE | RADEON, _) => Ok(None),
            _ => Err(error!("unknown device type {code}")),
        }
    }

    fn required(code: i32) -> Result<Type> {
        Type::available(code)?.ok_or_else(|| match code {
            RADEON => error!("AMD GPUs are not supported"),
            NONE => error!("`acc_device_none` names no device"),
            _ => error!("the program must run on a GPU, but there is none")
                .help("HEDDLE_DEVICE=virtual runs it on the virtual GPU"),
        })
    }

    fn count(self) -> Result<usize> {
        if self == Type::Host { Ok(1) } else { device::all().map(<[_]>::len) }
    }

    fn active(self) -> &'static AtomicBool {
        &ACTIVE[usize::from(self == Type::Nvidia)]
    }

    /// The number that this thread uses, or would use, among devices of this type.
    fn number(self) -> usize {
        let chosen = OWN.get().or_else(|| *LATEST.lock().unwrap()).filter(|choice| choice.kind == self);
        chosen.map_or(if self == Type::Host { 0 } else { SETTINGS.acc_device_number }, |choice| choice.number)
    }
}

impl Choice {
    fn context(self) -> Result<Option<&'static Context>> {
        self.device()?.map(Device::context).transpose()
    }

    fn device(self) -> Result<Option<&'static Device>> {
        let count = self.kind.count()?;
        if self.number >= count {
            return Err(error!("there is no device {}", self.number)
                .note(format_args!("the program sees {count} of that type")));
        }
        Ok(if self.kind == Type::Nvidia { device::all()?.get(self.number) } else { None })
    }

    fn start(self) -> Result<Option<&'static Context>> {
        OWN.set(Some(self));
        if !self.kind.active().load(Ordering::Relaxed) {
            self.kind.active().store(true, Ordering::Relaxed);
        }
        self.context()
    }

    /// CUDA libraries that the thread calls next use the same device.
    fn select(self) -> Result<()> {
        *LATEST.lock().unwrap() = Some(self);
        self.start()?.map_or(Ok(()), |context| context.gpu.make_current())
    }
}

fn choice() -> Result<Choice> {
    match OWN.get().or_else(|| *LATEST.lock().unwrap()) {
        Some(choice) => Ok(choice),
        None => Type::required(DEFAULT).map(|kind| Choice { kind, number: kind.number() }),
    }
}

/// The calling thread's device, or `None` for the host.
pub fn current() -> Result<Option<&'static Context>> {
    choice()?.start()
}

/// The device of this number among those of the thread's type.
pub fn numbered(number: i32) -> Result<Option<&'static Context>> {
    Choice { kind: choice()?.kind, number: device_number(number)? }.context()
}

fn device_number(number: i32) -> Result<usize> {
    usize::try_from(number).map_err(|_| error!("there is no device {number}"))
}

/// The calling thread's device, if the thread has started it.
fn current_if_active() -> Result<Option<&'static Context>> {
    if OWN.get().is_some() && Type::Nvidia.active().load(Ordering::Relaxed) { current() } else { Ok(None) }
}

/// The body of a region that runs on the host sees the host as its device.
pub fn on_host(body: impl FnOnce()) {
    crate::waits::forbid();
    let own = OWN.replace(Some(Choice { kind: Type::Host, number: 0 }));
    body();
    OWN.set(own);
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_get_num_devices(code: i32) -> i32 {
    Source::routine("acc_get_num_devices").run(|| Type::available(code)?.map_or(Ok(0), Type::count)) as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_get_device_type() -> i32 {
    Source::routine("acc_get_device_type").run(choice).kind as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_get_device_num(code: i32) -> i32 {
    Source::routine("acc_get_device_num").run(|| Type::required(code)).number() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_set_device_type(code: i32) {
    Source::routine("acc_set_device_type").run(|| {
        let kind = Type::required(code)?;
        Choice { kind, number: kind.number() }.select()
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_set_device_num(number: i32, code: i32) {
    Source::routine("acc_set_device_num").run(|| {
        let kind = Type::required(if code == NONE { CURRENT } else { code })?;
        let number = usize::try_from(number).unwrap_or(SETTINGS.acc_device_number);
        Choice { kind, number: wrap_around(number, kind.count()?) }.select()
    });
}

/// Programs pass their rank within the node, and count on NVIDIA's runtime to share fewer devices among the ranks.
fn wrap_around(number: usize, count: usize) -> usize {
    static WARNING: Once = Once::new();
    let wrapped = number.checked_rem(count).unwrap_or(number);
    if wrapped != number {
        WARNING.call_once(|| say(format_args!("warning: there is no device {number}, so device {wrapped} is used")));
    }
    wrapped
}

/// Starting a device again does nothing, as OpenACC says.
#[unsafe(no_mangle)]
pub extern "C" fn acc_init(code: i32) {
    Source::routine("acc_init").run(|| {
        let kind = Type::required(code)?;
        Choice { kind, number: kind.number() }.select()
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_init_device(number: i32, code: i32) {
    Source::routine("acc_init_device")
        .run(|| Choice { kind: Type::required(code)?, number: device_number(number)? }.select());
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_shutdown(code: i32) {
    let source = Source::routine("acc_shutdown");
    source.run(|| {
        let was_active = shut_down(&source, code, None)?;
        if was_active { Ok(()) } else { Err(error!("no device initialized that could be shut down")) }
    });
}

/// The `shutdown` directive, for which a device that was never used is no error.
#[unsafe(no_mangle)]
extern "C" fn heddle_acc_shutdown(code: i32) {
    let source = Source::routine("acc shutdown");
    source.run(|| shut_down(&source, code, None));
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_shutdown_device(number: i32, code: i32) {
    let source = Source::routine("acc_shutdown_device");
    source.run(|| shut_down(&source, code, Some(device_number(number)?)));
}

/// Ends the use of one device of the type, or of all. Returns whether the type was in use.
fn shut_down(source: &Source, code: i32, number: Option<usize>) -> Result<bool> {
    let kind = Type::required(code)?;
    if in_data_region() {
        return Err(error!("the device cannot be shut down within a `data` region"));
    }
    if let Some(number) = number.filter(|&number| kind.count().is_ok_and(|count| number >= count)) {
        return Err(error!("there is no device {number}"));
    }
    let was_active = kind.active().fetch_and(number.is_some(), Ordering::Relaxed);
    let is_named = |context: &&Context| kind == Type::Nvidia && number.is_none_or(|it| it == context.number);
    for context in device::in_use().filter(is_named) {
        context.cleanup(source, QueueName::Default, |session| session.reset())?;
    }
    Ok(was_active)
}

/// Asking about a device does not start it.
fn described(number: i32, code: i32) -> Result<Option<&'static Device>> {
    if code == CURRENT {
        choice()?.device()
    } else {
        Choice { kind: Type::required(code)?, number: number as usize }.device()
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_get_property(number: i32, code: i32, property: i32) -> u64 {
    const MEMORY: i32 = 1;
    const FREE_MEMORY: i32 = 2;
    Source::routine("acc_get_property").run(|| match (described(number, code)?, property) {
        (Some(device), MEMORY) => device.total_bytes(),
        (Some(device), FREE_MEMORY) => device.free_bytes(),
        _ => Ok(0),
    })
}

pub fn property_text(number: i32, code: i32, property: i32) -> Option<&'static CStr> {
    const NAME: i32 = 0x10001;
    const VENDOR: i32 = 0x10002;
    const DRIVER: i32 = 0x10003;
    Source::routine("acc_get_property_string").run(|| {
        Ok(match (described(number, code)?, property) {
            (Some(device), NAME) => Some(device.names()?[0]),
            (Some(_), VENDOR) => Some(c"Nvidia"),
            (Some(device), DRIVER) => Some(device.names()?[1]),
            // libgomp runs the host's regions, and describes itself so.
            (None, NAME) => Some(c"GOMP"),
            (None, VENDOR) => Some(c"GNU"),
            (None, DRIVER) => Some(c"1.0"),
            _ => None,
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_property_string(number: i32, code: i32, property: i32) -> *const std::ffi::c_char {
    property_text(number, code, property).map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_current_cuda_device() -> Option<&'static i32> {
    Source::routine("acc_get_current_cuda_device").run(current_if_active).map(|context| &context.gpu.device)
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_current_cuda_context() -> usize {
    Source::routine("acc_get_current_cuda_context").run(current_if_active).map_or(0, |context| context.gpu.context.0)
}
