//! Writes the operations on the hardware: indices, barriers, shuffles, votes and fences.
//!
//! Those at which threads wait for each other are `convergent`, so no pass of LLVM copies one into paths that lanes take apart.

use heddle_ir::{Machine, Type};

use super::function::FunctionWriter;
use super::value::{Value, type_name};
use super::{listed, quoted};
use crate::early_loads::ADDRESSING;

/// The attributes of inline PTX that only computes its result.
pub const PURE: &str = "nounwind readnone willreturn";
const NO_MEMORY: &str = "nounwind willreturn inaccessiblememonly";
const LARGEST_BLOCK: u32 = 1024;
const LARGEST_GRID: u32 = i32::MAX as u32;

impl FunctionWriter<'_, '_> {
    pub fn machine(&mut self, op: Machine, args: &[Value]) -> Option<Value> {
        let target = self.shared.target;
        let threads = self.function.kernel.and_then(|kernel| kernel.max_threads).unwrap_or(LARGEST_BLOCK);
        match op {
            Machine::ThreadIndex => return Some(self.special_register("tid.x", 0, threads)),
            Machine::BlockSize => return Some(self.special_register("ntid.x", 1, threads)),
            Machine::BlockIndex => return Some(self.special_register("ctaid.x", 0, LARGEST_GRID)),
            Machine::GridSize => return Some(self.special_register("nctaid.x", 1, LARGEST_GRID)),
            Machine::SyncBlockAny => return Some(self.sync_block_any(args)),
            Machine::Shuffle => return Some(self.shuffle("idx", &args[0], &args[1])),
            Machine::ShuffleXor => return Some(self.shuffle("bfly", &args[0], &args[1])),
            Machine::Ballot => return Some(self.warp_operation("vote", "ballot.b32 $0, $1", "=r,b", args)),
            Machine::Clock => return Some(self.ptx_value(Type::I64, "mov.u64 $0, %globaltimer;", "=l", &[])),
            Machine::AssumeGlobal => return Some(self.through_global(&args[0], false)),
            Machine::AssumeDistinct => {
                let address = self.through_global(&args[0], true);
                self.expose(&address);
                return Some(address);
            }
            Machine::Assume => {
                let call = self.intrinsic_call("void", "assume", args);
                self.instruction(call);
            }
            Machine::SyncBlock => self.barrier_ptx("bar.sync 0;"),
            Machine::SyncBlockApart if target.has_sync_forms() => self.barrier_ptx("barrier.sync 2;"),
            Machine::SyncBlockApart => self.barrier_ptx("bar.sync 2;"),
            Machine::SyncWarp if target.has_sync_forms() => self.barrier_ptx("bar.warp.sync -1;"),
            // The lanes of older code run in step, and a vote is where they are sure to be together.
            Machine::SyncWarp => {
                self.barrier_ptx("{\n\t.reg .pred %all;\n\tvote.all.pred %all, 1;\n\tmembar.cta;\n\t}")
            }
            Machine::FenceSystem => self.ordered_ptx("membar.sys;"),
            Machine::Yield if target.isa >= 70 && target.ptx_version >= 63 => self.ordered_ptx("nanosleep.u32 32;"),
            Machine::CompilerFence if let [value] = args => {
                let bits = self.as_integer(value);
                let (ty, register) = if bits.ty.bytes() > 4 { (Type::I64, 'l') } else { (Type::I32, 'r') };
                let bits = self.convert(&bits, ty, false);
                self.instruction(format_args!("call void asm sideeffect \"\", \"{register},~{{memory}}\"({bits})"));
            }
            Machine::Yield | Machine::CompilerFence => self.ordered_ptx(""),
        }
        None
    }

    pub fn fence(&mut self) {
        self.ordered_ptx("membar.gl;");
    }

    /// Instructions across which no access moves.
    pub fn ordered_ptx(&mut self, code: &str) {
        self.instruction(format_args!("call void asm sideeffect {}, \"~{{memory}}\"()", quoted(code.as_bytes())));
    }

    /// The same address, known to be in device memory. LLVM would cancel a plain cast there against the cast back.
    fn through_global(&mut self, address: &Value, is_distinct: bool) -> Value {
        const CONVERT: &str = "\"cvta.to.global.u64 $0, $1;\"";
        let global = self.named(match is_distinct {
            true => format!("call noalias ptr addrspace(1) asm sideeffect {CONVERT}, \"=l,l,~{{memory}}\"({address})"),
            false => format!("call ptr addrspace(1) asm {CONVERT}, \"=l,l\"({address}) {PURE} \"{ADDRESSING}\""),
        });
        self.compute(Type::Ptr, format_args!("addrspacecast ptr addrspace(1) {global} to ptr"))
    }

    fn barrier_ptx(&mut self, code: &str) {
        let code = quoted(code.as_bytes());
        self.instruction(format_args!("call void asm sideeffect {code}, \"~{{memory}}\"() convergent"));
    }

    /// The same `i64`, from a place that LLVM does not move.
    pub fn pinned(&mut self, value: &Value) -> Value {
        let copy = "asm sideeffect \"mov.b64 $0, $1;\", \"=l,l\"";
        self.compute(Type::I64, format_args!("call i64 {copy}({value}) {NO_MEMORY} \"{ADDRESSING}\""))
    }

    /// False, as ptxas will find out and LLVM cannot.
    pub fn opaque_false(&mut self) -> Value {
        self.compute(Type::Bool, format_args!("call i1 asm sideeffect \"setp.ne.u32 $0, 0, 0;\", \"=b\"() {NO_MEMORY}"))
    }

    /// Keeps a basic block from being merged with another.
    pub fn mark_block(&mut self) {
        self.instruction(format_args!("call void asm sideeffect \"\", \"\"() {NO_MEMORY}"));
    }

    /// An instruction with one operand, which only computes its result.
    pub fn pure_ptx(&mut self, ty: Type, instruction: &str, operand: &Value) -> Value {
        let register = |ty| match ty {
            Type::I16 => 'h',
            Type::F32 => 'f',
            Type::F64 => 'd',
            _ => unreachable!("no such instruction has an operand of {ty}"),
        };
        let code = format!("asm \"{instruction} $0, $1;\", \"={},{}\"", register(ty), register(operand.ty));
        self.compute(ty, format_args!("call {} {code}({operand}) {PURE}", type_name(ty)))
    }

    fn ptx_value(&mut self, ty: Type, code: &str, constraints: &str, args: &[Value]) -> Value {
        let memory = if constraints.contains("memory") { "" } else { " inaccessiblememonly" };
        let call = format!("call {} asm sideeffect {}, \"{constraints}\"", type_name(ty), quoted(code.as_bytes()));
        self.compute(ty, format_args!("{call}({}) convergent{memory}", listed(args)))
    }

    /// A register that has one of `count` values from `lowest` on.
    fn special_register(&mut self, name: &str, lowest: u32, count: u32) -> Value {
        let call = self.intrinsic_call("i32", &format!("nvvm.read.ptx.sreg.{name}"), &[]);
        self.compute(Type::I32, format_args!("{call}, !range !{{i32 {lowest}, i32 {}}}", (lowest + count) as i32))
    }

    /// It has a barrier of its own, since one barrier cannot serve both `sync` and `red`.
    fn sync_block_any(&mut self, args: &[Value]) -> Value {
        self.ptx_value(Type::Bool, "bar.red.or.pred $0, 1, $1;", "=b,b,~{memory}", args)
    }

    fn warp_operation(&mut self, name: &str, rest: &str, constraints: &str, args: &[Value]) -> Value {
        let (form, lanes) = if self.shared.target.has_sync_forms() { (".sync", ", -1") } else { ("", "") };
        self.ptx_value(Type::I32, &format!("{name}{form}.{rest}{lanes};"), constraints, args)
    }

    fn shuffle(&mut self, mode: &str, value: &Value, lane: &Value) -> Value {
        let bits = self.as_integer(value);
        let mut result = Value::int(bits.ty, 0);
        for offset in (0..bits.ty.bits()).step_by(32) {
            let offset = Value::int(bits.ty, offset.into());
            let word = self.binary("lshr", &bits, &offset);
            let args = [self.convert(&word, Type::I32, false), lane.clone()];
            let word = self.warp_operation("shfl", &format!("{mode}.b32 $0, $1, $2, 31"), "=r,r,r", &args);
            let word = self.convert(&word, bits.ty, false);
            let word = self.binary("shl", &word, &offset);
            result = self.binary("or", &result, &word);
        }
        self.reinterpret(&result, value.ty)
    }
}
