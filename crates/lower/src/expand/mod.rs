//! Expands constructs into code for the hardware.
//!
//! At every point some group of hardware threads acts as one thread of the program: a block, a warp, or a single
//! hardware thread. A construct hands its body to smaller groups. All of a group follow the same path with the
//! same variables, so they all reach every shuffle and barrier by construction; [`uniform`] keeps it so. A function
//! that holds constructs is copied for the group that calls it, which is why no worker state machine is needed.

mod accumulate;
mod arrays;
mod barrier;
mod by_value;
mod calls;
mod combine;
mod group;
mod iterations;
mod kernel;
mod loops;
mod objects;
mod overlap;
mod parallel;
mod program;
mod reduce;
mod remarks;
mod scan;
mod scratch;
mod stacks;
mod tables;
mod teams;
mod uniform;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use heddle_analysis::facts::Facts;
use heddle_analysis::memory::Memory;
use heddle_analysis::survey::Surroundings;
use heddle_ir::analysis::VarSet;
use heddle_ir::{
    Ambient, Block, Builder, Combiner, Function, Machine, ObjectId, Op, Operand, Pure, SecondaryMap, Stmt, Type, Var,
};

pub use kernel::KernelState;
pub use program::Program;
pub use stacks::ArraySizes;
use uniform::Hazards;

use crate::layout::Group;

/// Where in the hierarchy some code runs.
#[derive(Clone)]
struct Nesting {
    group: Group,
    /// The group is a whole team, so a `parallel` gets several threads.
    forks: bool,
    /// Inside the `parallel` that has those threads, or in a function that may be called there.
    among_threads: bool,
    /// One thread acts for a larger group, whose other threads will use the results.
    is_delegate: bool,
    /// Teams may differ in their numbers of threads.
    threads_vary: bool,
    ambients: BTreeMap<Ambient, Operand>,
    /// The private variables of the reductions around this point.
    reducing: Vec<(Var, Combiner)>,
}

pub struct Expander<'a, 's> {
    code: Builder<'a>,
    program: &'a mut Program<'s>,
    /// `None` in a function for a single thread, which all kernels share.
    kernel: Option<&'a mut KernelState>,
    source: &'a Function,
    nesting: Nesting,
    hazards: Hazards,
    analysis: OnceCell<Memory<'s>>,
    /// The addresses of objects that are not in the thread's local memory.
    moved: SecondaryMap<ObjectId, Option<Operand>>,
    recursive: bool,
    /// The loop around this point sees to its `Scan` statements.
    keeps_scans: bool,
    /// For each reduction with a copy for each warp, this warp's.
    warp_copies: BTreeMap<Var, Operand>,
    /// The words by which its lanes take turns at those copies.
    warp_claims: Option<Operand>,
    /// What the function's objects take from the stack.
    fixed_stack_bytes: u64,
    /// For each allocation that has local memory to try first, where the stack's top was when it last took that.
    local_claims: Vec<Var>,
}

impl<'a> Deref for Expander<'a, '_> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.code
    }
}

impl DerefMut for Expander<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.code
    }
}

impl<'a, 's> Expander<'a, 's> {
    /// `output` starts as `source` without its body, so that variables and labels keep their numbers.
    fn new(
        output: &'a mut Function,
        source: &'a Function,
        program: &'a mut Program<'s>,
        kernel: Option<&'a mut KernelState>,
        nesting: Nesting,
    ) -> Self {
        let (code, moved, hazards) = (Builder::new(output), SecondaryMap::new(), Hazards::default());
        Expander {
            code,
            program,
            kernel,
            source,
            nesting,
            hazards,
            analysis: OnceCell::new(),
            moved,
            recursive: false,
            keeps_scans: false,
            warp_copies: BTreeMap::new(),
            warp_claims: None,
            fixed_stack_bytes: 0,
            local_claims: Vec::new(),
        }
    }

    /// Returns what the function's objects take from the stack.
    fn function_body(mut self) -> u64 {
        let body = self.source.body.as_deref().unwrap_or_default();
        self.place_objects(&heddle_ir::named_objects(body) - &heddle_ir::private_objects(body));
        self.list(body, &VarSet::default());
        let claims = std::mem::take(&mut self.local_claims);
        let unclaimed = self.aside(|this| claims.into_iter().for_each(|claim| this.assign(claim, Operand::i64(-1))));
        self.code.function.body = Some([unclaimed, self.code.block].concat());
        self.fixed_stack_bytes
    }

    /// Expands a list of statements for the current group.
    fn list(&mut self, block: &[Stmt], live_at_end: &VarSet) {
        if self.nesting.group == Group::Solo {
            block.iter().for_each(|stmt| self.statement(stmt, live_at_end));
        } else {
            self.uniform_list(block, live_at_end);
        }
    }

    /// `live_after` matters only to a group of several threads.
    fn statement(&mut self, stmt: &Stmt, live_after: &VarSet) {
        self.location = stmt.location;
        let args: Vec<_> = stmt.args.iter().map(|arg| self.operand(*arg)).collect();
        match &stmt.op {
            Op::Teams(it) => self.teams(stmt, it, live_after),
            Op::Parallel(it) => self.keeping_stack(|this| this.parallel(stmt, it, live_after)),
            Op::Loop(it) => self.keeping_stack(|this| this.shared_loop(stmt, it, live_after)),
            Op::Call => self.call(stmt.callee().expect("calls through pointers are gone"), &args[1..], &stmt.results),
            Op::Barrier => self.barrier(),
            Op::Scan(combiner) if !self.keeps_scans => self.scan_alone(*combiner, &stmt.results, args[0], args[1]),
            Op::Ambient(ambient) => {
                let value = self.ambient(*ambient);
                self.assign(stmt.results[0], value);
            }
            Op::Allocate if self.nesting.group != Group::Solo => {
                let address = self.allocate_for_group(args[0]);
                self.emit(&stmt.results, Op::Machine(heddle_ir::Machine::AssumeDistinct), &[address]);
            }
            Op::Allocate => {
                let address = self.allocate_nearby(args[0]);
                self.assign(stmt.results[0], address);
            }
            Op::StackMark => {
                let top = self.stack_top();
                self.assign(stmt.results[0], top);
            }
            Op::StackRelease => {
                let top = self.stack_top();
                self.assign(top, args[0]);
            }
            op => self.emit(&stmt.results, op.clone(), &args),
        }
    }

    fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Object(object) => self.moved[object].unwrap_or(operand),
            _ => operand,
        }
    }

    /// A construct's operand, safe from what its body assigns.
    fn snapshot(&mut self, operand: Operand) -> Operand {
        match self.operand(operand) {
            Operand::Var(var) => self.variable(var.into()).into(),
            constant => constant,
        }
    }

    fn ambient(&self, ambient: Ambient) -> Operand {
        self.nesting.ambients[&ambient]
    }

    fn facts(&self, block: &[Stmt]) -> Facts {
        self.program.survey.of_block(self.program.source, block)
    }

    fn facts_of(&self, stmt: &Stmt) -> Facts {
        self.program.survey.of_stmt(self.program.source, stmt)
    }

    fn analysis(&self) -> &Memory<'s> {
        let around = Surroundings { module: self.program.source, survey: self.program.survey, region: None };
        self.analysis.get_or_init(|| around.memory(self.source))
    }

    fn kernel(&mut self) -> &mut KernelState {
        self.kernel.as_mut().expect("only a kernel and its own copies of functions have groups or teams")
    }

    fn within<T>(&mut self, nesting: Nesting, expand: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.nesting, nesting);
        let result = expand(self);
        self.nesting = outer;
        result
    }

    fn in_group(&self, group: Group) -> Nesting {
        Nesting { group, forks: false, ..self.nesting.clone() }
    }

    /// Builds code aside, to be placed several times by [`Self::repeat`].
    fn aside(&mut self, expand: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.code.block);
        expand(self);
        std::mem::replace(&mut self.code.block, outer)
    }

    fn repeat(&mut self, template: &[Stmt]) {
        let mut copy = template.to_vec();
        self.code.function.rename_copy(&mut copy, []);
        self.code.block.append(&mut copy);
    }

    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        if condition == Operand::bool(true) {
            return then(self);
        }
        let end = self.new_label();
        self.jump_unless(condition, end);
        then(self);
        self.code.place(end);
    }

    fn repeat_while(&mut self, condition: impl FnOnce(&mut Self) -> Operand, body: impl FnOnce(&mut Self)) {
        let head = self.new_label();
        self.code.place(head);
        let more = condition(self);
        self.when(more, |this| {
            body(this);
            this.jump(head);
        });
    }

    /// `for (n = first; n < end; n += step) body(n)`, where nothing is negative or overflows.
    fn count(&mut self, first: Operand, end: Operand, step: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let n = self.variable(first);
        self.repeat_while(
            |this| this.binary(Pure::Lt, n, end),
            |this| {
                body(this, n.into());
                this.emit(&[n], Op::Pure(Pure::AddExact), &[n.into(), step]);
            },
        );
    }

    fn hardware(&mut self, query: Machine) -> Operand {
        self.machine(Type::I32, query, &[])
    }

    fn wide(&mut self, number: Operand) -> Operand {
        match number {
            Operand::Const(_, bits) => Operand::Const(Type::I64, bits),
            _ => self.convert(number, Type::I64, false),
        }
    }

    /// `base + index * bytes`
    fn element(&mut self, base: Operand, index: Operand, bytes: u64) -> Operand {
        let index = self.wide(index);
        let offset = self.binary(Pure::MulExact, index, Operand::i64(bytes as i64));
        self.binary(Pure::Offset, base, offset)
    }
}
