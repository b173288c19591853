//! Questions about LLVM's code, for the passes that Heddle runs on it. Each takes values and blocks that are alive.

use std::ffi::{c_int, c_uint};

use crate::api::{Api, Ref, members, opcode};

/// Stands for a function itself, among the holders of its attributes.
const FUNCTION_INDEX: c_uint = c_uint::MAX;

impl Api {
    pub fn instructions(&self, block: Ref) -> impl Iterator<Item = Ref> {
        members(block, self.LLVMGetFirstInstruction, self.LLVMGetNextInstruction)
    }

    pub fn terminator(&self, block: Ref) -> Ref {
        // SAFETY: the block is alive.
        unsafe { (self.LLVMGetBasicBlockTerminator)(block) }
    }

    /// One for each edge.
    pub fn successors(&self, block: Ref) -> impl Iterator<Item = Ref> {
        let last = self.terminator(block);
        // SAFETY: a finished block has a terminator, and that has so many successors.
        unsafe { (0..(self.LLVMGetNumSuccessors)(last)).map(move |n| (self.LLVMGetSuccessor)(last, n)) }
    }

    pub fn operands(&self, instruction: Ref) -> impl Iterator<Item = Ref> {
        // SAFETY: the instruction is alive, and has that many operands.
        unsafe {
            (0..(self.LLVMGetNumOperands)(instruction) as u32).map(move |n| (self.LLVMGetOperand)(instruction, n))
        }
    }

    /// 0 for a value that is no instruction.
    pub fn opcode(&self, value: Ref) -> c_int {
        // SAFETY: the value is alive.
        unsafe { (self.LLVMGetInstructionOpcode)(value) }
    }

    pub fn type_of(&self, value: Ref) -> Ref {
        // SAFETY: the value is alive.
        unsafe { (self.LLVMTypeOf)(value) }
    }

    pub fn type_kind(&self, value: Ref) -> c_int {
        // SAFETY: the type is alive.
        unsafe { (self.LLVMGetTypeKind)(self.type_of(value)) }
    }

    pub fn is_constant(&self, value: Ref) -> bool {
        // SAFETY: the value is alive.
        unsafe { (self.LLVMIsConstant)(value) != 0 }
    }

    pub fn has_attribute(&self, function: Ref, name: &str) -> bool {
        let find = self.LLVMGetStringAttributeAtIndex;
        // SAFETY: the function is alive, and the name has that length.
        unsafe { !find(function, FUNCTION_INDEX, name.as_ptr().cast(), name.len() as u32).is_null() }
    }

    pub fn call_has_attribute(&self, call: Ref, name: &str) -> bool {
        let find = self.LLVMGetCallSiteStringAttribute;
        // SAFETY: the call is alive, and the name has that length.
        unsafe { !find(call, FUNCTION_INDEX, name.as_ptr().cast(), name.len() as u32).is_null() }
    }

    /// Whether it is a load that the middle end has found invariant, by its own mark or by its variable's.
    pub fn is_invariant_load(&self, value: Ref) -> bool {
        const MARK: &str = "invariant.load";
        // SAFETY: each question suits what the one before has shown. Offsets and casts have their pointer first.
        unsafe {
            if self.opcode(value) != opcode::LOAD || (self.LLVMGetVolatile)(value) != 0 {
                return false;
            }
            let context = (self.LLVMGetTypeContext)(self.type_of(value));
            let mark = (self.LLVMGetMDKindIDInContext)(context, MARK.as_ptr().cast(), MARK.len() as u32);
            let mut address = (self.LLVMGetOperand)(value, 0);
            while !(self.LLVMIsAConstantExpr)(address).is_null() {
                address = (self.LLVMGetOperand)(address, 0);
            }
            !(self.LLVMGetMetadata)(value, mark).is_null()
                || !(self.LLVMIsAGlobalVariable)(address).is_null() && (self.LLVMIsGlobalConstant)(address) != 0
        }
    }
}
