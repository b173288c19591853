//! LLVM's optimizer, as Heddle sets it up.

use std::ffi::CStr;

use crate::api::{Api, Ref};
use crate::early_loads;

/// Once libdevice's functions are inlined, with their branches and tables, LLVM no longer sees that two calls are the
/// same or that one is invariant in a loop.
const BEFORE_LIBDEVICE: &CStr =
    c"cgscc(inline,function(sroa,early-cse<memssa>,simplifycfg)),globaldce,function(loop-mssa(licm,loop-rotate,licm),gvn)";
const ALL: &CStr = c"default<O3>";
/// LLVM's limit on a fully unrolled loop suits a CPU's instruction cache. GPU code is written for nvcc's, which
/// puts small tables and arrays into registers. The limit for partial unrolling, which costs registers, would rise with it.
const OPTIONS: [&CStr; 3] = [c"heddle", c"-unroll-threshold-aggressive=1400", c"-unroll-partial-threshold=75"];

/// # Safety
/// Nothing else uses LLVM meanwhile, and this is the process's only call.
pub unsafe fn configure(api: &Api) {
    // SAFETY: the options are C strings that last.
    unsafe { (api.LLVMParseCommandLineOptions)(OPTIONS.len() as i32, OPTIONS.map(CStr::as_ptr).as_ptr(), c"".as_ptr()) }
}

/// # Safety
/// The machine and the module are alive.
pub unsafe fn share_math_calls(api: &Api, machine: Ref, module: Ref) -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe { run_passes(api, machine, module, BEFORE_LIBDEVICE) }
}

/// # Safety
/// The machine and the module are alive, and the module was made in the context.
pub unsafe fn run(api: &Api, context: Ref, machine: Ref, module: Ref) -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe { run_passes(api, machine, module, ALL).map(|()| early_loads::move_up(api, context, module)) }
}

/// Threads are the GPU's vectors, so the vectorizers stay off. The code generator still joins adjacent accesses.
unsafe fn run_passes(api: &Api, machine: Ref, module: Ref, passes: &CStr) -> Result<(), String> {
    // SAFETY: the machine and the module are alive, and an error yields a C string.
    unsafe {
        let options = (api.LLVMCreatePassBuilderOptions)();
        (api.LLVMPassBuilderOptionsSetLoopVectorization)(options, 0);
        (api.LLVMPassBuilderOptionsSetLoopInterleaving)(options, 0);
        (api.LLVMPassBuilderOptionsSetSLPVectorization)(options, 0);
        let error = (api.LLVMRunPasses)(module, passes.as_ptr(), machine, options);
        if error.is_null() {
            return Ok(());
        }
        Err(CStr::from_ptr((api.LLVMGetErrorMessage)(error)).to_string_lossy().into_owned())
    }
}
