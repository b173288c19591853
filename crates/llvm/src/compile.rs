//! Optimizes LLVM's text form and turns it into PTX.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::thread;

use heddle_ir::symbol;
use rayon::iter::{ParallelBridge, ParallelIterator};
use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

use crate::api::{self, Api, Ref, members};
use crate::{Target, optimize, ptx};

pub(crate) const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";
const LIBDEVICE_PREFIX: &str = "__nv_";
/// LLVM recurses along chains of values, which generated code makes long.
const STACK_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("cannot use {} as LLVM 15 or newer with the NVPTX target: {source}", path.display())]
    Library { path: PathBuf, source: libloading::Error },
    #[error("the device code calls '{0}', which is in NVIDIA's libdevice, and that was not found")]
    NoLibdevice(String),
    #[error("cannot use {} as libdevice: {problem}", path.display())]
    Libdevice { path: PathBuf, problem: String },
    #[error("the device code calls '{0}', which nothing defines")]
    Undefined(String),
    #[error("LLVM refused the device code: {0}")]
    Refused(String),
    #[error("cannot start threads for LLVM: {0}")]
    Threads(#[from] ThreadPoolBuildError),
}

fn load(path: &Path) -> Result<Api, CompileError> {
    Api::load(path).map_err(|source| CompileError::Library { path: path.into(), source })
}

fn version_numbers(api: &Api) -> Vec<u32> {
    let Some(get_version) = api.LLVMGetVersion else { return vec![15] };
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: it writes the three numbers.
    unsafe { get_version(&mut major, &mut minor, &mut patch) };
    vec![major, minor, patch]
}

/// The version of a libLLVM, if Heddle can use it.
pub fn version(library: &Path) -> Result<String, CompileError> {
    Ok(version_numbers(&load(library)?).iter().map(u32::to_string).collect::<Vec<_>>().join("."))
}

/// A libLLVM that is ready for NVIDIA's target.
pub struct Llvm(Api);

impl Llvm {
    pub fn load(library: &Path) -> Result<Llvm, CompileError> {
        let api = load(library)?;
        // SAFETY: they have no preconditions, other than that nothing else uses LLVM meanwhile.
        unsafe {
            (api.LLVMInitializeNVPTXTargetInfo)();
            (api.LLVMInitializeNVPTXTarget)();
            (api.LLVMInitializeNVPTXTargetMC)();
            (api.LLVMInitializeNVPTXAsmPrinter)();
            optimize::configure(&api);
        }
        Ok(Llvm(api))
    }

    /// Compiles the parts that [`emit`](crate::emit) wrote, on all cores.
    pub fn compile(&self, parts: &[String], target: Target, libdevice: Option<&Path>) -> Result<String, CompileError> {
        Ok(Llvm::join(&self.compile_parts(parts, target, libdevice)?))
    }

    /// One module of PTX, from all the parts of a program in their order.
    pub fn join(parts: &[String]) -> String {
        ptx::join(parts)
    }

    /// The PTX of each part depends on that part alone, so it can be cached.
    pub fn compile_parts(
        &self,
        parts: &[String],
        target: Target,
        libdevice: Option<&Path>,
    ) -> Result<Vec<String>, CompileError> {
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(parts.len());
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
        let mut longest_first: Vec<_> = parts.iter().enumerate().collect();
        longest_first.sort_by_key(|(_, text)| Reverse(text.len()));
        let compile = |(number, text): (usize, &String)| (number, self.compile_part(text, target, libdevice));
        let compiled: BTreeMap<_, _> = pool.install(|| longest_first.into_iter().par_bridge().map(compile).collect());
        compiled.into_values().collect()
    }

    fn compile_part(&self, text: &str, target: Target, libdevice: Option<&Path>) -> Result<String, CompileError> {
        let compiler = Compiler::new(&self.0, target).map_err(CompileError::Refused)?;
        let module = compiler.parse(text).map_err(CompileError::Refused)?;
        if let Some(name) = compiler.undefined(module).find(|name| name.starts_with(LIBDEVICE_PREFIX)) {
            let path = libdevice.ok_or(CompileError::NoLibdevice(name))?;
            // SAFETY: the module and the machine are alive.
            unsafe { optimize::share_math_calls(&self.0, compiler.machine, module) }.map_err(CompileError::Refused)?;
            compiler.link(module, path).map_err(|problem| CompileError::Libdevice { path: path.into(), problem })?;
        }
        compiler.optimize(module).map_err(CompileError::Refused)?;
        if let Some(name) = compiler.undefined(module).next() {
            return Err(CompileError::Undefined(name));
        }
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        compiler.mark_local_names(module, &symbol(&format!(".{:012x}", hasher.finish() >> 16)));
        Ok(ptx::finish(&compiler.generate(module).map_err(CompileError::Refused)?, target))
    }
}

/// The target to tell LLVM: the newest that it knows and whose code is valid for the one asked.
fn known_target(target: Target, llvm: u32) -> Target {
    let (isa, ptx_version) = match llvm {
        ..=15 => (86, 75),
        16..=19 => (90, 78),
        _ => (120, 87),
    };
    let ptx_version = target.ptx_version.clamp(32, ptx_version);
    let fits = |known: &u32| *known <= isa.min(target.isa) && Target::lowest_ptx_version(*known) <= Some(ptx_version);
    Target { isa: Target::isas().rfind(fits).unwrap_or(target.isa), ptx_version }
}

/// Runs a call that says whether it failed, and then leaves a message.
fn checked(call: impl FnOnce(*mut *mut c_char) -> c_int) -> Result<(), String> {
    let mut message = null_mut();
    if call(&mut message) == 0 {
        return Ok(());
    }
    // SAFETY: a call that fails sets the message to a C string.
    Err(unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned())
}

/// Every module that its methods take was made in its context, and is alive.
struct Compiler<'a> {
    api: &'a Api,
    context: Ref,
    machine: Ref,
}

impl Drop for Compiler<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing that was made in the context outlives the compiler.
        unsafe { (self.api.LLVMContextDispose)(self.context) }
    }
}

impl<'a> Compiler<'a> {
    fn new(api: &'a Api, target: Target) -> Result<Self, String> {
        let known = known_target(target, version_numbers(api)[0]);
        let name = |text: String| CString::new(text).expect("numbers hold no zero byte");
        let (cpu, features) = (name(format!("sm_{}", known.isa)), name(format!("+ptx{}", known.ptx_version)));
        // SAFETY: the strings outlive the calls, and the back end is registered.
        unsafe {
            let (mut back_end, triple) = (null_mut(), TRIPLE.as_ptr());
            checked(|message| (api.LLVMGetTargetFromTriple)(triple, &mut back_end, message))?;
            let level = api::AGGRESSIVE_CODE_GENERATION;
            let machine = (api.LLVMCreateTargetMachine)(back_end, triple, cpu.as_ptr(), features.as_ptr(), level, 0, 0);
            Ok(Compiler { context: (api.LLVMContextCreate)(), machine, api })
        }
    }

    fn buffer(&self, bytes: &[u8]) -> Ref {
        let create = self.api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
        // SAFETY: it copies the bytes.
        unsafe { create(bytes.as_ptr().cast(), bytes.len(), c"device code".as_ptr()) }
    }

    fn set_target(&self, module: Ref) {
        // SAFETY: the module and the machine are alive.
        unsafe {
            (self.api.LLVMSetTarget)(module, TRIPLE.as_ptr());
            (self.api.LLVMSetModuleDataLayout)(module, (self.api.LLVMCreateTargetDataLayout)(self.machine));
        }
    }

    fn parse(&self, text: &str) -> Result<Ref, String> {
        let (buffer, mut module) = (self.buffer(text.as_bytes()), null_mut());
        // SAFETY: the parser takes the buffer, and sets the module unless it fails.
        checked(|message| unsafe { (self.api.LLVMParseIRInContext)(self.context, buffer, &mut module, message) })?;
        self.set_target(module);
        Ok(module)
    }

    fn functions(&self, module: Ref) -> impl Iterator<Item = Ref> {
        members(module, self.api.LLVMGetFirstFunction, self.api.LLVMGetNextFunction)
    }

    /// The parts become one module of PTX, and their copies of a function or table must not clash there.
    fn mark_local_names(&self, module: Ref, suffix: &str) {
        let api = self.api;
        for value in self.functions(module).chain(members(module, api.LLVMGetFirstGlobal, api.LLVMGetNextGlobal)) {
            let name = api.name(value) + suffix;
            // SAFETY: the value is alive, and LLVM copies the name.
            unsafe {
                if matches!((api.LLVMGetLinkage)(value), api::INTERNAL_LINKAGE | api::PRIVATE_LINKAGE) {
                    (api.LLVMSetValueName2)(value, name.as_ptr().cast(), name.len());
                }
            }
        }
    }

    /// The functions that are called and that neither the module nor LLVM provides.
    fn undefined(&self, module: Ref) -> impl Iterator<Item = String> {
        let api = self.api;
        // SAFETY: the function is alive.
        let is_missing =
            move |&it: &Ref| unsafe { (api.LLVMIsDeclaration)(it) != 0 && !(api.LLVMGetFirstUse)(it).is_null() };
        self.functions(module).filter(is_missing).map(|it| api.name(it)).filter(|name| !name.starts_with("llvm."))
    }

    /// Reads only the bodies that the module needs: the linker passes over `linkonce` functions that nothing calls.
    fn link(&self, module: Ref, path: &Path) -> Result<(), String> {
        let api = self.api;
        let (buffer, mut library) = (self.buffer(&std::fs::read(path).map_err(|error| error.to_string())?), null_mut());
        // SAFETY: the reader takes the buffer and sets the library unless it fails. The linker consumes the library.
        unsafe {
            checked(|message| (api.LLVMGetBitcodeModuleInContext)(self.context, buffer, &mut library, message))?;
            self.set_target(library);
            for function in self.functions(library).filter(|&function| (api.LLVMIsDeclaration)(function) == 0) {
                (api.LLVMSetLinkage)(function, api::LINK_ONCE_ODR_LINKAGE);
            }
            if (api.LLVMLinkModules2)(module, library) != 0 {
                return Err("it does not link".into());
            }
            for function in self.functions(module) {
                if (api.LLVMGetLinkage)(function) == api::LINK_ONCE_ODR_LINKAGE {
                    (api.LLVMSetLinkage)(function, api::INTERNAL_LINKAGE);
                }
            }
        }
        Ok(())
    }

    fn optimize(&self, module: Ref) -> Result<(), String> {
        // SAFETY: the module and the machine are alive.
        unsafe { optimize::run(self.api, self.context, self.machine, module) }
    }

    fn generate(&self, module: Ref) -> Result<String, String> {
        let (api, mut buffer) = (self.api, null_mut());
        // SAFETY: the module and the machine are alive. Unless it fails, the call makes a buffer of the size given.
        unsafe {
            let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
            checked(|message| emit(self.machine, module, api::ASSEMBLY_FILE, message, &mut buffer))?;
            let bytes = std::slice::from_raw_parts((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
}
