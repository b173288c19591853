//! The calls of LLVM's C interface that Heddle makes, found in a library at run time.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::slice::from_raw_parts;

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

pub mod opcode {
    use std::ffi::c_int;

    pub const ADD: c_int = 8;
    pub const SUBTRACT: c_int = 10;
    pub const MULTIPLY: c_int = 12;
    pub const FDIV: c_int = 16;
    pub const SHIFT_LEFT: c_int = 20;
    pub const SHIFT_RIGHT: c_int = 21;
    pub const OR: c_int = 24;
    pub const ALLOCA: c_int = 26;
    pub const LOAD: c_int = 27;
    pub const STORE: c_int = 28;
    pub const OFFSET: c_int = 29;
    pub const PHI: c_int = 44;
    pub const CALL: c_int = 45;
    pub const SPACE_CAST: c_int = 60;

    /// Binary operations, offsets, casts, comparisons, `select`, `fneg` and `freeze`.
    pub fn is_arithmetic(opcode: c_int) -> bool {
        matches!(opcode, 8..=25 | 29..=43 | 46 | SPACE_CAST | 66 | 68)
    }
}

pub mod type_kind {
    use std::ffi::c_int;

    pub const FLOAT: c_int = 2;
    pub const INTEGER: c_int = 8;
    pub const POINTER: c_int = 12;
}

type Successor = unsafe extern "C" fn(Ref) -> Ref;

/// One of the lists of a module, a function or a block that is alive.
pub fn members(whole: Ref, first: Successor, next: Successor) -> impl Iterator<Item = Ref> {
    let present = |member: Ref| Some(member).filter(|member| !member.is_null());
    // SAFETY: the members live as long as the whole.
    unsafe { std::iter::successors(present(first(whole)), move |&member| present(next(member))) }
}

impl Api {
    /// Of a value that is alive.
    pub fn name(&self, value: Ref) -> String {
        let mut length = 0;
        // SAFETY: the value is alive, and its name has the length given.
        unsafe {
            let start = (self.LLVMGetValueName2)(value, &mut length);
            if length == 0 {
                String::new()
            } else {
                String::from_utf8_lossy(from_raw_parts(start, length)).into_owned()
            }
        }
    }
}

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
    fn LLVMGetFirstBasicBlock(Ref) -> Ref;
    fn LLVMGetNextBasicBlock(Ref) -> Ref;
    fn LLVMGetFirstInstruction(Ref) -> Ref;
    fn LLVMGetNextInstruction(Ref) -> Ref;
    fn LLVMGetInstructionOpcode(Ref) -> c_int;
    fn LLVMGetBasicBlockParent(Ref) -> Ref;
    fn LLVMGetBasicBlockTerminator(Ref) -> Ref;
    fn LLVMGetNumSuccessors(Ref) -> c_uint;
    fn LLVMGetSuccessor(Ref, c_uint) -> Ref;
    fn LLVMGetIncomingBlock(Ref, c_uint) -> Ref;
    fn LLVMAddIncoming(Ref, *const Ref, *const Ref, c_uint);
    fn LLVMGetStringAttributeAtIndex(Ref, c_uint, Text, c_uint) -> Ref;
    fn LLVMGetCallSiteStringAttribute(Ref, c_uint, Text, c_uint) -> Ref;
    fn LLVMGetNamedFunction(Ref, Text) -> Ref;
    fn LLVMAddFunction(Ref, Text, Ref) -> Ref;
    fn LLVMIsConstant(Ref) -> c_int;
    fn LLVMIsAConstantExpr(Ref) -> Ref;
    fn LLVMIsAGlobalVariable(Ref) -> Ref;
    fn LLVMIsGlobalConstant(Ref) -> c_int;
    fn LLVMConstInt(Ref, u64, c_int) -> Ref;
    fn LLVMInstructionClone(Ref) -> Ref;
    fn LLVMSetOperand(Ref, c_uint, Ref);
    fn LLVMGetNumOperands(Ref) -> c_int;
    fn LLVMGetOperand(Ref, c_uint) -> Ref;
    fn LLVMGetCalledValue(Ref) -> Ref;
    fn LLVMGetVolatile(Ref) -> c_int;
    fn LLVMGetOrdering(Ref) -> c_int;
    fn LLVMGetMDKindIDInContext(Ref, Text, c_uint) -> c_uint;
    fn LLVMGetMetadata(Ref, c_uint) -> Ref;
    fn LLVMTypeOf(Ref) -> Ref;
    fn LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    fn LLVMFunctionType(Ref, *const Ref, c_uint, c_int) -> Ref;
    fn LLVMGetTypeContext(Ref) -> Ref;
    fn LLVMGetTypeKind(Ref) -> c_int;
    fn LLVMGetIntTypeWidth(Ref) -> c_uint;
    fn LLVMGetPointerAddressSpace(Ref) -> c_uint;
    fn LLVMCreateBuilderInContext(Ref) -> Ref;
    fn LLVMDisposeBuilder(Ref);
    fn LLVMPositionBuilderBefore(Ref, Ref);
    fn LLVMSetCurrentDebugLocation2(Ref, Ref);
    fn LLVMInstructionRemoveFromParent(Ref);
    fn LLVMInsertIntoBuilder(Ref, Ref);
    fn LLVMBuildBinOp(Ref, c_int, Ref, Ref, Text) -> Ref;
    fn LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    fn LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    fn LLVMBuildIntCast2(Ref, Ref, Ref, c_int, Text) -> Ref;
    fn LLVMBuildPhi(Ref, Ref, Text) -> Ref;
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
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMGetErrorMessage(Ref) -> *mut c_char;
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, Message, *mut Ref) -> c_int;
}
