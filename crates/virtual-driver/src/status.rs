//! Result codes and their texts.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::sync::Mutex;

use heddle_vgpu::{Fault, FaultKind};

use crate::foreign::Out;
use crate::lock;

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub i32);

pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Status {
            pub const SUCCESS: Status = Status(0);
            $(pub const $name: Status = Status($code);)*

            /// Each ends in a zero.
            fn name_and_text(self) -> Option<(&'static str, &'static str)> {
                match self.0 {
                    0 => Some(("CUDA_SUCCESS\0", "no error\0")),
                    $($code => Some((concat!("CUDA_ERROR_", stringify!($name), "\0"), concat!($text, "\0"))),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    INVALID_VALUE = 1, "invalid argument";
    OUT_OF_MEMORY = 2, "out of memory";
    NOT_INITIALIZED = 3, "initialization error";
    NO_DEVICE = 100, "no CUDA-capable device is detected";
    INVALID_DEVICE = 101, "invalid device ordinal";
    INVALID_IMAGE = 200, "device kernel image is invalid";
    INVALID_CONTEXT = 201, "invalid device context";
    INVALID_PTX = 218, "a PTX JIT compilation failed";
    UNSUPPORTED_PTX_VERSION = 222, "the PTX version is too new for this driver";
    FILE_NOT_FOUND = 301, "file not found";
    INVALID_HANDLE = 400, "invalid resource handle";
    NOT_FOUND = 500, "named symbol not found";
    NOT_READY = 600, "device not ready";
    ILLEGAL_ADDRESS = 700, "an illegal memory access was encountered";
    LAUNCH_OUT_OF_RESOURCES = 701, "too many resources requested for launch";
    LAUNCH_TIMEOUT = 702, "the launch timed out and was terminated";
    CONTEXT_IS_DESTROYED = 709, "context is destroyed";
    ASSERT = 710, "device-side assert triggered";
    HOST_MEMORY_ALREADY_REGISTERED = 712, "part or all of the requested memory range is already mapped";
    HOST_MEMORY_NOT_REGISTERED = 713, "pointer does not correspond to a registered memory region";
    HARDWARE_STACK_ERROR = 714, "hardware stack error";
    ILLEGAL_INSTRUCTION = 715, "an illegal instruction was encountered";
    MISALIGNED_ADDRESS = 716, "misaligned address";
    INVALID_ADDRESS_SPACE = 717, "operation not supported on global/shared address space";
    INVALID_PC = 718, "invalid program counter";
    LAUNCH_FAILED = 719, "unspecified launch failure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, "too many blocks in cooperative launch";
    NOT_PERMITTED = 800, "operation not permitted";
    NOT_SUPPORTED = 801, "operation not supported";
}

/// Texts that say more than the usual ones, the latest last. Callers may keep them for ever.
static STORIES: Mutex<Vec<(Status, &'static CStr)>> = Mutex::new(Vec::new());

impl Status {
    pub fn into_result(self) -> std::result::Result<(), Status> {
        if self == Status::SUCCESS { Ok(()) } else { Err(self) }
    }

    /// Makes `story` the text of this code.
    pub(crate) fn because(self, story: impl Display) -> Status {
        let story = CString::new(story.to_string().replace('\0', "")).unwrap_or_default();
        let mut stories = lock(&STORIES);
        stories.retain(|(status, _)| *status != self);
        stories.push((self, Box::leak(story.into_boxed_c_str())));
        self
    }

    pub(crate) fn of_fault(fault: &Fault) -> Status {
        let status = match fault.kind {
            FaultKind::IllegalAddress { .. } | FaultKind::BadFree { .. } => Status::ILLEGAL_ADDRESS,
            FaultKind::Misaligned { .. } => Status::MISALIGNED_ADDRESS,
            FaultKind::WrongSpace { .. } => Status::INVALID_ADDRESS_SPACE,
            FaultKind::BadCall { .. } => Status::INVALID_PC,
            FaultKind::BadOperand(_) | FaultKind::BadCode(_) => Status::ILLEGAL_INSTRUCTION,
            FaultKind::Trap => Status::LAUNCH_FAILED,
            FaultKind::Assertion { .. } => Status::ASSERT,
            FaultKind::StackOverflow { .. } => Status::HARDWARE_STACK_ERROR,
            FaultKind::BarrierDeadlock | FaultKind::WarpDeadlock | FaultKind::SpinDeadlock => Status::LAUNCH_TIMEOUT,
        };
        status.because(fault)
    }
}

/// These two work even where nothing else does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorString(status: Status, text: Out<*const c_char>) -> Status {
    let story = lock(&STORIES).iter().find(|(known, _)| *known == status).map(|(_, story)| story.as_ptr());
    answer(text, story.or(status.name_and_text().map(|(_, text)| text.as_ptr().cast())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    answer(name, status.name_and_text().map(|(name, _)| name.as_ptr().cast()))
}

fn answer(place: Out<*const c_char>, text: Option<*const c_char>) -> Status {
    let is_given = place.set(text.unwrap_or(std::ptr::null())).is_ok() && text.is_some();
    if is_given { Status::SUCCESS } else { Status::INVALID_VALUE }
}
