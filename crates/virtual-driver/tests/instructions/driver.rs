//! Runs the forms through a `libcuda`, NVIDIA's or the virtual one.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::ptr::null;

use libloading::Library;

use crate::forms::Module;
use crate::values::{THREADS_PER_BLOCK, cases};

/// As kernel.ptx lays a case out.
const CASE_WORDS: usize = 8;
const RESULT_WORD: usize = 4;

pub struct Driver(Library);

/// Every parameter of these calls is an integer or a pointer.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: the arguments are what NVIDIA's manual asks for, and outlive the call.
        let status: i32 = unsafe {
            let function = $driver.0.get::<unsafe extern "C" fn($(call!(@word $argument)),*) -> i32>(stringify!($name).as_bytes());
            function.unwrap()($($argument as usize),*)
        };
        if status == 0 { Ok(()) } else { Err((stringify!($name), status)) }
    }};
    (@word $argument:expr) => { usize };
}

type Outcome<T> = Result<T, (&'static str, i32)>;

impl Driver {
    /// `None` if there is no such library, or it has no device.
    pub fn open(path: impl AsRef<OsStr>) -> Option<Driver> {
        // SAFETY: a CUDA driver is safe to load.
        let driver = Driver(unsafe { Library::new(path) }.ok()?);
        let mut context = 0usize;
        call!(driver, cuInit(0)).ok()?;
        call!(driver, cuDevicePrimaryCtxRetain(&raw mut context, 0)).ok()?;
        call!(driver, cuCtxSetCurrent(context)).ok()?;
        Some(driver)
    }

    pub fn device_name(&self) -> String {
        let mut name = [0u8; 256];
        call!(self, cuDeviceGetName(name.as_mut_ptr(), name.len(), 0)).unwrap();
        CStr::from_bytes_until_nul(&name).unwrap().to_string_lossy().into_owned()
    }

    fn explain(&self, (call, status): (&str, i32)) -> String {
        let mut text: *const c_char = c"unknown".as_ptr();
        let _ = call!(self, cuGetErrorString(status, &raw mut text));
        // SAFETY: the driver's texts are C strings that last.
        format!("{call}: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy())
    }

    /// For each form, the result of each case.
    pub fn run(&self, module: &Module) -> Vec<Result<Vec<u64>, String>> {
        let (ptx, mut handle) = (CString::new(module.ptx()).unwrap(), 0usize);
        call!(self, cuModuleLoadData(&raw mut handle, ptx.as_ptr())).map_err(|error| self.explain(error)).unwrap();
        let run = |(index, form): (usize, &crate::forms::Form)| self.launch(handle, index, &cases(&form.inputs));
        module.forms.iter().enumerate().map(run).map(|outcome| outcome.map_err(|error| self.explain(error))).collect()
    }

    fn launch(&self, module: usize, index: usize, cases: &[[u64; 4]]) -> Outcome<Vec<u64>> {
        let mut words: Vec<u64> = cases.iter().flat_map(|inputs| [*inputs, [0; 4]]).flatten().collect();
        let (name, bytes, mut kernel, mut memory) = (format!("k{index}\0"), 8 * words.len(), 0usize, 0u64);
        call!(self, cuModuleGetFunction(&raw mut kernel, module, name.as_ptr()))?;
        call!(self, cuMemAlloc_v2(&raw mut memory, bytes))?;
        call!(self, cuMemcpyHtoD_v2(memory, words.as_ptr(), bytes))?;
        let (blocks, arguments) = (cases.len() / THREADS_PER_BLOCK, [&raw const memory]);
        call!(
            self,
            cuLaunchKernel(kernel, blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, 0, arguments.as_ptr(), null::<u8>())
        )?;
        call!(self, cuMemcpyDtoH_v2(words.as_mut_ptr(), memory, bytes))?;
        call!(self, cuMemFree_v2(memory))?;
        Ok(words.into_iter().skip(RESULT_WORD).step_by(CASE_WORDS).collect())
    }
}
