//! The `interop` directive of GCC 15 and later, which hands CUDA's device, context and a stream to the program.

use std::ffi::{CStr, c_char};

use super::devices::{self, Executor};
use super::tasks;
use crate::device::Context;
use crate::driver::Handle;
use crate::error::Result;
use crate::host;
use crate::libgomp::Dependences;
use crate::queue::{Queue, QueueName};
use crate::session::Session;
use crate::source::Source;

const WANTS_STREAM: i32 = 2;
const CUDA: u8 = 1;
const CUDA_DRIVER: u8 = 2;
/// In OpenMP's additional definitions.
const NVIDIA: isize = 11;

/// The values of `omp_interop_rc_t`.
const NO_VALUE: i32 = 1;
const SUCCESS: i32 = 0;
const EMPTY: i32 = -1;
const OUT_OF_RANGE: i32 = -2;
const IS_INTEGER: i32 = -3;
const IS_POINTER: i32 = -4;
const IS_TEXT: i32 = -5;

/// The properties from -1 down.
const NAMES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];

struct Interop {
    context: &'static Context,
    runtime: u8,
    queue: Option<Box<Queue>>,
}

enum Property {
    Integer(isize),
    Pointer(Handle),
    Text(&'static CStr),
}

/// GCC lists the runtimes of the first preference between two marks, and ends it with a zero.
fn preferred_runtime(preferences: Option<&CStr>) -> u8 {
    let listed = preferences.unwrap_or_default().to_bytes().iter();
    listed.copied().find(|&runtime| runtime == CUDA || runtime == CUDA_DRIVER).unwrap_or(CUDA)
}

impl Interop {
    fn new(source: &Source, number: i32, types: i32, runtime: u8) -> Result<Option<Box<Interop>>> {
        let Some(Executor::Device(context)) = devices::for_routine(number)? else { return Ok(None) };
        let (queue, _) = Session::open(context, source, QueueName::Private)?.suspend();
        let mut interop = Interop { context, runtime, queue: Some(queue) };
        if types & WANTS_STREAM == 0 {
            interop.release(source)?;
        }
        Ok(Some(Box::new(interop)))
    }

    fn wait(&self) -> Result<()> {
        self.context.gpu.make_current()?;
        self.queue.as_ref().map_or(Ok(()), |queue| self.context.gpu.synchronize(queue.stream))
    }

    fn release(&mut self, source: &Source) -> Result<()> {
        self.wait()?;
        self.queue
            .take()
            .map_or(Ok(()), |queue| Session::open_on(self.context, source, QueueName::Private, Some(queue))?.close())
    }
}

/// Returns the value, and its type in C.
fn property(interop: Option<&Interop>, id: i32) -> Result<(Property, &'static CStr), i32> {
    if !(-(NAMES.len() as i32)..0).contains(&id) {
        return Err(OUT_OF_RANGE);
    }
    let Interop { context, runtime, queue } = interop.ok_or(EMPTY)?;
    let spelt = |in_cuda, in_driver| if *runtime == CUDA { in_cuda } else { in_driver };
    Ok(match (id, queue) {
        (-1, _) => (Property::Integer((*runtime).into()), c"omp_interop_t"),
        (-2, _) => (Property::Text(spelt(c"cuda", c"cuda_driver")), c"const char *"),
        (-3, _) => (Property::Integer(NVIDIA), c"int"),
        (-4, _) => (Property::Text(c"nvidia"), c"const char *"),
        (-5, _) => (Property::Integer(context.number as isize), c"int"),
        (-7, _) => (Property::Integer(context.gpu.device as isize), spelt(c"int", c"CUdevice")),
        (-8, _) if *runtime == CUDA_DRIVER => (Property::Pointer(context.gpu.context), c"CUcontext"),
        (-9, Some(queue)) => (Property::Pointer(queue.stream), spelt(c"cudaStream_t", c"CUstream")),
        _ => return Err(NO_VALUE),
    })
}

/// The property as an integer, if it has the wanted type.
fn get(interop: Option<&Interop>, id: i32, wanted: i32, status: Option<&mut i32>) -> isize {
    let (found, value) = match property(interop, id) {
        Ok((Property::Integer(value), _)) => (IS_INTEGER, value),
        Ok((Property::Pointer(handle), _)) => (IS_POINTER, handle.0 as isize),
        Ok((Property::Text(text), _)) => (IS_TEXT, text.as_ptr() as isize),
        Err(failure) => (failure, 0),
    };
    status.into_iter().for_each(|status| *status = if found == wanted { SUCCESS } else { found });
    if found == wanted { value } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_interop(
    number: i32,
    init_count: i32,
    init: *const *mut Option<Box<Interop>>,
    types: *const i32,
    preferences: *const *const c_char,
    use_count: i32,
    used: *const Option<&Interop>,
    destroy_count: i32,
    destroy: *const *mut Option<Box<Interop>>,
    _flags: u32,
    dependences: Dependences,
) {
    let source = Source::routine("omp interop");
    tasks::schedule(false, dependences, || ());
    // SAFETY: GCC passes arrays of these lengths, or no preferences at all, and the addresses of variables.
    source.run(|| unsafe {
        for (at, variable) in host::array(init, init_count as usize).iter().enumerate() {
            let preferences = preferences.as_ref().map(|_| *preferences.add(at)).filter(|list| !list.is_null());
            let runtime = preferred_runtime(preferences.map(|list| CStr::from_ptr(list)));
            variable.write(Interop::new(&source, number, *types.add(at), runtime)?);
        }
        host::array(used, use_count as usize).iter().flatten().try_for_each(|interop| interop.wait())?;
        let mut destroyed =
            host::array(destroy, destroy_count as usize).iter().filter_map(|variable| variable.replace(None));
        destroyed.try_for_each(|mut interop| interop.release(&source))
    });
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_interop_properties(_: Option<&Interop>) -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_int(interop: Option<&Interop>, id: i32, status: Option<&mut i32>) -> isize {
    get(interop, id, IS_INTEGER, status)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_ptr(interop: Option<&Interop>, id: i32, status: Option<&mut i32>) -> isize {
    get(interop, id, IS_POINTER, status)
}

/// Defines a routine that returns a string or null, and its Fortran form, which returns a pointer to characters.
macro_rules! text_routine {
    ($name:ident, $fortran:ident($($parameter:ident: $type:ty),*) = $body:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> *const std::ffi::c_char {
            let text: Option<&std::ffi::CStr> = $body;
            text.map_or(std::ptr::null(), std::ffi::CStr::as_ptr)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $fortran(start: &mut *const std::ffi::c_char, length: &mut usize, $($parameter: $type),*) {
            let text: Option<&std::ffi::CStr> = $body;
            (*start, *length) = text.map_or((std::ptr::null(), 0), |text| (text.as_ptr(), text.count_bytes()));
        }
    };
}
pub(super) use text_routine;

text_routine!(omp_get_interop_str, omp_get_interop_str_(interop: Option<&Interop>, id: i32, status: Option<&mut i32>) = {
    get(interop, id, IS_TEXT, status);
    if let Ok((Property::Text(text), _)) = property(interop, id) { Some(text) } else { None }
});

text_routine!(omp_get_interop_name, omp_get_interop_name_(_interop: Option<&Interop>, id: i32) =
    usize::try_from(!id).ok().and_then(|at| NAMES.get(at).copied()));

text_routine!(omp_get_interop_type_desc, omp_get_interop_type_desc_(interop: Option<&Interop>, id: i32) =
match property(interop, id) {
    Ok((_, spelling)) => Some(spelling),
    Err(status) => (status == NO_VALUE).then_some(c"N/A"),
});
