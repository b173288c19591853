//! The calls of LLVM's C interface that Heddle makes, found in a library at run time.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;

use libloading::Library;

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
type Text = *const c_char;
type Message = *mut *mut c_char;

pub const INTERNAL_LINKAGE: c_int = 8;
pub const PRIVATE_LINKAGE: c_int = 9;
pub const LINK_ONCE_ODR_LINKAGE: c_int = 3;
pub const AGGRESSIVE_CODE_GENERATION: c_int = 3;
pub const ASSEMBLY_FILE: c_int = 0;

macro_rules! calls {
    ($(fn $name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, dead_code, reason = "LLVM's names, of which one only tests its age")]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
            /// Absent before LLVM 16.
            pub LLVMGetVersion: Option<unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint)>,
        }

        impl Api {
            /// The library stays loaded until the process ends.
            pub fn load(path: &Path) -> Result<Api, libloading::Error> {
                // SAFETY: libLLVM's initializers are safe to run, and these are the signatures in its headers.
                unsafe {
                    let library = Box::leak(Box::new(Library::new(path)?));
                    Ok(Api {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        LLVMGetVersion: library.get(b"LLVMGetVersion").ok().map(|call| *call),
                    })
                }
            }
        }
    };
}

calls! {
    fn LLVMInitializeNVPTXTargetInfo();
    fn LLVMInitializeNVPTXTarget();
    fn LLVMInitializeNVPTXTargetMC();
    fn LLVMInitializeNVPTXAsmPrinter();
    // New in LLVM 15, the first to read opaque pointers by default.
    fn LLVMDeleteInstruction(Ref);
    fn LLVMParseCommandLineOptions(c_int, *const Text, Text);
    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(Ref);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> *const u8;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMParseIRInContext(Ref, Ref, *mut Ref, Message) -> c_int;
    fn LLVMGetBitcodeModuleInContext(Ref, Ref, *mut Ref, Message) -> c_int;
    fn LLVMLinkModules2(Ref, Ref) -> c_int;
    fn LLVMSetTarget(Ref, Text);
    fn LLVMGetFirstFunction(Ref) -> Ref;
    fn LLVMGetNextFunction(Ref) -> Ref;
    fn LLVMGetFirstGlobal(Ref) -> Ref;
    fn LLVMGetNextGlobal(Ref) -> Ref;
    fn LLVMSetValueName2(Ref, Text, usize);
    fn LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    fn LLVMIsDeclaration(Ref) -> c_int;
    fn LLVMGetFirstUse(Ref) -> Ref;
    fn LLVMGetLinkage(Ref) -> c_int;
    fn LLVMSetLinkage(Ref, c_int);
    fn LLVMGetTargetFromTriple(Text, *mut Ref, Message) -> c_int;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMCreateTargetDataLayout(Ref) -> Ref;
    fn LLVMSetModuleDataLayout(Ref, Ref);
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMPassBuilderOptionsSetLoopVectorization(Ref, c_int);
    fn LLVMPassBuilderOptionsSetLoopInterleaving(Ref, c_int);
    fn LLVMPassBuilderOptionsSetSLPVectorization(Ref, c_int);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMGetErrorMessage(Ref) -> *mut c_char;
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, Message, *mut Ref) -> c_int;
}
