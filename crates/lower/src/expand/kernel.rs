//! Expands a stage into a kernel.

use std::collections::{BTreeMap, HashMap};

use heddle_abi::launch::{Access, Argument, Operator, Query, Value};
use heddle_analysis::facts::Facts;
use heddle_ir::{Ambient, FuncId, Function, Kernel, Op, Operand, Param, Stmt, Type, Var, any_stmt};
use heddle_target::tuning::REGISTERS_FOR_LOADS_IN_FLIGHT;

use super::calls::header;
use super::stacks::ExtraStack;
use super::{Expander, Group, Nesting, Program};
use crate::host::HostProgram;
use crate::layout::Layout;
use crate::library::CONTEXT_BYTES;

pub struct KernelState {
    pub layout: Layout,
    pub host: HostProgram,
    pub arguments: Vec<Argument>,
    /// Bytes of scratch memory for each block.
    pub scratch_per_block: u64,
    pub uses_scratch: bool,
    /// Its objects did not fit in the block's memory, and its layout has no stack: the code is of no use.
    pub lacks_stack: bool,
    pub extra_stack: ExtraStack,
    added_params: HashMap<Value, Var>,
    pub(super) facts: Facts,
    pub(super) shared_bytes: u64,
    /// Its threads pass data to each other through the program's memory.
    pub(super) communicates: bool,
    pub(super) copies: HashMap<(FuncId, Group, bool, bool, Vec<Ambient>), FuncId>,
}

impl KernelState {
    pub fn new(layout: Layout, host: HostProgram, arguments: Vec<Argument>, facts: Facts) -> KernelState {
        let (communicates, copies) = (facts.barrier || facts.orders_memory, HashMap::new());
        KernelState {
            layout,
            host,
            arguments,
            scratch_per_block: 0,
            uses_scratch: false,
            lacks_stack: false,
            extra_stack: ExtraStack::default(),
            added_params: HashMap::new(),
            facts,
            shared_bytes: 0,
            communicates,
            copies,
        }
    }
}

/// Whether a thread has many loads that could start together. A tile's cannot if its code branches, and a kernel
/// that reduces gains more from having more threads.
fn has_loads_in_flight(source: &Function, state: &KernelState) -> bool {
    let is_straight_tile = |stmt: &Stmt| {
        stmt.as_loop().is_some_and(|it| it.traversal.tiled && !it.body.iter().any(|it| matches!(it.op, Op::Label(_))))
    };
    (state.layout.thread == Group::Warp && state.facts.simd || state.facts.scans)
        || any_stmt(source.stmts(), is_straight_tile) && !any_stmt(source.stmts(), |it| !it.reductions().is_empty())
}

impl Program<'_> {
    pub fn expand_kernel(&mut self, source: &Function, name: String, state: &mut KernelState) -> FuncId {
        let kernel = Kernel {
            max_threads: Some(state.layout.max_threads).filter(|_| state.layout.has_launch_bounds),
            max_registers: has_loads_in_flight(source, state).then_some(REGISTERS_FOR_LOADS_IN_FLIGHT),
            ..Kernel::default()
        };
        let mut output = Function { name, kernel: Some(kernel), ..header(source) };
        let nesting = Nesting {
            group: state.layout.team,
            forks: true,
            among_threads: false,
            is_delegate: false,
            threads_vary: false,
            ambients: BTreeMap::new(),
            reducing: Vec::new(),
        };
        let mut expander = Expander::new(&mut output, source, self, Some(state), nesting);
        expander.begin_kernel();
        let bytes = expander.function_body();
        for (param, argument) in output.params.iter_mut().zip(&state.arguments) {
            param.restrict &= argument.access == Access::Read || !state.communicates;
        }
        let id = self.output.functions.push(output);
        self.fixed_stack_bytes[id] = bytes;
        id
    }
}

impl Expander<'_, '_> {
    /// A value that the host works out for each launch.
    pub(super) fn argument(&mut self, ty: Type, value: impl FnOnce(&mut HostProgram) -> Value) -> Operand {
        let kernel = self.kernel();
        let value = value(&mut kernel.host);
        let var = kernel.added_params.get(&value).copied().unwrap_or_else(|| {
            let var = self.function.new_var(if ty == Type::Ptr { ty } else { Type::I64 });
            self.function.params.push(Param { var, restrict: false });
            self.kernel().arguments.push(Argument { value, access: Access::Any });
            self.kernel().added_params.insert(value, var);
            var
        });
        self.convert(var.into(), ty, false)
    }

    fn begin_kernel(&mut self) {
        let limit = if self.kernel().layout.is_openmp && self.kernel().facts.parallel || self.needs_context() {
            self.argument(Type::I32, |host| {
                let (asked, unlimited) =
                    (host.query(Query::RequestedThreads), host.constant(heddle_target::limits::LARGEST_BLOCK));
                let limit = host.select(asked, asked, unlimited);
                host.binary(Operator::Min, limit, unlimited)
            })
        } else {
            Operand::i32(1)
        };
        self.nesting.ambients.extend([
            (Ambient::TeamNum, Operand::i32(0)),
            (Ambient::NumTeams, Operand::i32(1)),
            (Ambient::ThreadNum, Operand::i32(0)),
            (Ambient::NumThreads, Operand::i32(1)),
            (Ambient::ThreadLimit, limit),
        ]);
        if self.kernel().layout.has_stack {
            self.begin_stack();
        }
        self.begin_context();
    }

    fn needs_context(&mut self) -> bool {
        self.kernel().facts.needs(Ambient::Context)
    }

    /// Gives the team its control variables.
    pub(super) fn begin_context(&mut self) {
        if self.needs_context() {
            let known = self.nesting.ambients.get(&Ambient::Context).copied();
            let context = known.unwrap_or_else(|| self.memory(CONTEXT_BYTES, "context"));
            self.nesting.ambients.insert(Ambient::Context, context);
            let (begin, limit) = (self.program.library.begin_team, self.ambient(Ambient::ThreadLimit));
            self.on_leader(|this| this.call(begin, &[context, limit], &[]));
        }
    }
}
