//! Moves loads up across divisions and square roots, in LLVM's optimized code.
//!
//! ptxas expands those into code with a branch, and moves no load across it, so each load after one would wait for
//! memory by itself. Loads go up in batches, with the integer arithmetic that makes their addresses. Only a load that
//! the middle end has marked invariant passes a store.

use std::collections::HashSet;
use std::ptr::null_mut;

use crate::api::{Api, Ref, members, opcode, type_kind};

/// The attribute of inline PTX that only computes a part of an address, and may move with its load.
pub const ADDRESSING: &str = "heddle-addressing";
/// How many 32-bit registers the loads of one batch may take.
const BATCH_REGISTERS: usize = 32;
/// How the names of intrinsics start, after `llvm.`.
const BRANCHING: &[&str] = &["sqrt.", "nvvm.sqrt.rn", "nvvm.div.rn", "nvvm.rcp.rn"];
const ARITHMETIC: &[&str] = &["fma.", "fabs.", "minnum.", "maxnum.", "abs.", "smin.", "smax.", "umin.", "umax."];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Branching,
    /// Integer arithmetic, which may make an address.
    Addressing,
    /// Nothing depends on where it stands but its users.
    Computing,
    DeviceLoad,
    Store,
    /// Nothing crosses it.
    Wall,
}

/// Every value that its methods take is alive, and belongs to `context`.
struct Scheduler<'a> {
    api: &'a Api,
    builder: Ref,
}

/// # Safety
/// The module is alive, and was made in the context.
pub unsafe fn move_up(api: &Api, context: Ref, module: Ref) {
    // SAFETY: the caller's promise covers all that the module holds.
    unsafe {
        let scheduler = Scheduler { api, builder: (api.LLVMCreateBuilderInContext)(context) };
        for function in members(module, api.LLVMGetFirstFunction, api.LLVMGetNextFunction) {
            members(function, api.LLVMGetFirstBasicBlock, api.LLVMGetNextBasicBlock).for_each(|it| scheduler.block(it));
        }
        (api.LLVMDisposeBuilder)(scheduler.builder);
    }
}

impl Scheduler<'_> {
    fn block(&self, block: Ref) {
        let instructions = Vec::from_iter(self.api.instructions(block));
        // From a branching instruction on: what later loads may still overtake.
        let (mut passed, mut registers) = (Vec::<(Ref, Role)>::new(), 0);
        for instruction in instructions {
            let role = self.role(instruction);
            if role == Role::Wall || registers >= BATCH_REGISTERS {
                (passed, registers) = (Vec::new(), 0);
            }
            if passed.is_empty() && role != Role::Branching {
                continue;
            }
            let Some(chain) = (role == Role::DeviceLoad).then(|| self.chain(instruction, &passed)).flatten() else {
                passed.push((instruction, role));
                continue;
            };
            let moved = Vec::from_iter(chain.into_iter().map(|at| passed.remove(at).0));
            moved.into_iter().rev().chain([instruction]).for_each(|it| self.move_before(it, passed[0].0));
            registers += self.registers(instruction);
        }
    }

    /// Where in `passed` the load's address is computed, last first, if all of that can go before the rest.
    fn chain(&self, load: Ref, passed: &[(Ref, Role)]) -> Option<Vec<usize>> {
        let is_invariant = self.api.is_invariant_load(load);
        let (mut needed, mut chain) = (HashSet::<Ref>::from_iter(self.api.operands(load)), Vec::new());
        for (at, &(earlier, role)) in passed.iter().enumerate().rev() {
            if needed.contains(&earlier) {
                (role == Role::Addressing).then_some(())?;
                needed.extend(self.api.operands(earlier));
                chain.push(at);
            } else if role == Role::Store && !is_invariant {
                return None;
            }
        }
        Some(chain)
    }

    fn role(&self, instruction: Ref) -> Role {
        let api = self.api;
        // SAFETY: the instruction is alive, and each question suits its opcode.
        unsafe {
            let is_plain = || (api.LLVMGetVolatile)(instruction) == 0 && (api.LLVMGetOrdering)(instruction) == 0;
            match api.opcode(instruction) {
                opcode::FDIV => Role::Branching,
                opcode::LOAD if is_plain() && self.is_in_device_memory(instruction) => Role::DeviceLoad,
                opcode::LOAD if is_plain() => Role::Computing,
                opcode::STORE if is_plain() => Role::Store,
                opcode::CALL if api.call_has_attribute(instruction, ADDRESSING) => Role::Addressing,
                opcode::CALL => {
                    let callee = api.name((api.LLVMGetCalledValue)(instruction));
                    let is_among = |names: &[&str]| {
                        callee.strip_prefix("llvm.").is_some_and(|name| names.iter().any(|it| name.starts_with(it)))
                    };
                    match () {
                        _ if is_among(BRANCHING) => Role::Branching,
                        _ if is_among(ARITHMETIC) => self.role_of_arithmetic(instruction),
                        _ => Role::Wall,
                    }
                }
                code if opcode::is_arithmetic(code) => self.role_of_arithmetic(instruction),
                _ => Role::Wall,
            }
        }
    }

    fn role_of_arithmetic(&self, instruction: Ref) -> Role {
        let is_integer = |value| matches!(self.api.type_kind(value), type_kind::INTEGER | type_kind::POINTER);
        if self.api.operands(instruction).chain([instruction]).all(is_integer) {
            Role::Addressing
        } else {
            Role::Computing
        }
    }

    /// An estimate: a thread's or a block's own memory answers too soon to be worth a register.
    fn is_in_device_memory(&self, load: Ref) -> bool {
        const BLOCK_MEMORY: u32 = 3;
        let (api, mut address) = (self.api, load);
        // SAFETY: the values are alive. Loads, offsets and casts have their pointer first.
        unsafe {
            loop {
                address = (api.LLVMGetOperand)(address, 0);
                let code = api.opcode(address);
                if code == opcode::ALLOCA || (api.LLVMGetPointerAddressSpace)(api.type_of(address)) == BLOCK_MEMORY {
                    return false;
                }
                if !matches!(code, opcode::OFFSET | opcode::SPACE_CAST) && (api.LLVMIsAConstantExpr)(address).is_null()
                {
                    return true;
                }
                if self.api.type_kind((api.LLVMGetOperand)(address, 0)) != type_kind::POINTER {
                    return true;
                }
            }
        }
    }

    fn registers(&self, load: Ref) -> usize {
        // SAFETY: the load is alive, and only an integer type is asked for its width.
        let width = || unsafe { (self.api.LLVMGetIntTypeWidth)(self.api.type_of(load)) };
        match self.api.type_kind(load) {
            type_kind::FLOAT => 1,
            type_kind::INTEGER => width().div_ceil(32) as usize,
            _ => 2,
        }
    }

    fn move_before(&self, instruction: Ref, place: Ref) {
        let api = self.api;
        // SAFETY: both are alive and in one block.
        unsafe {
            (api.LLVMPositionBuilderBefore)(self.builder, place);
            // The instruction then keeps its own line.
            (api.LLVMSetCurrentDebugLocation2)(self.builder, null_mut());
            (api.LLVMInstructionRemoveFromParent)(instruction);
            (api.LLVMInsertIntoBuilder)(self.builder, instruction);
        }
    }
}
