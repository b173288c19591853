//! What a piece of code, with all that it calls, asks of the hardware and of its surroundings.

use std::collections::BTreeSet;

use heddle_ir::analysis::CallGraph;
use heddle_ir::{
    Ambient, Atomic, FuncId, Function, GlobalKind, Loop, Machine, Module, Op, Operand, Order, Reduction, Schedule,
    SecondaryMap, Sharing, Stmt, walk,
};

use super::memory::{Effects, Pointers};

/// A larger object goes on the stack in device memory, because the driver reserves a thread's local memory for
/// every thread that the chip can hold.
pub const LARGEST_LOCAL_OBJECT: u64 = 16 << 10;
const STACK: [Ambient; 3] = [Ambient::StackTop, Ambient::StackEnd, Ambient::StackBytes];
/// A shorter loop would leave most of a warp idle.
pub const FEWEST_ITERATIONS: i64 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub ambients: BTreeSet<Ambient>,
    /// The program asks which team or thread it is, or the like.
    pub asks: bool,
    pub constructs: bool,
    pub parallel: bool,
    /// A `simd` loop that is worth a warp's lanes.
    pub simd: bool,
    /// A `distribute` or gang loop.
    pub team_loop: bool,
    pub worker_loop: bool,
    pub vector_loop: bool,
    /// The threads of a `parallel` wait for each other.
    pub barrier: bool,
    /// A recursive function does so.
    pub recursive_barrier: bool,
    pub recursion: bool,
    pub allocates: bool,
    /// One thread may spin until another has done something.
    pub spins: bool,
    pub atomics: bool,
    /// Fences, or atomics that order other accesses.
    pub orders_memory: bool,
    /// The device library's memory for each block.
    pub block_memory: bool,
    /// Reads memory that may change during the kernel.
    pub reads: bool,
    /// Must not be repeated: it writes memory other than a callee's own, say.
    pub effects: bool,
    pub statements: usize,
    pub calls: bool,
    pub loops: bool,
}

impl Facts {
    fn include(&mut self, other: &Facts) {
        self.ambients.extend(&other.ambients);
        macro_rules! either {
            ($($field:ident)*) => { $(self.$field |= other.$field;)* };
        }
        either!(asks constructs parallel simd team_loop worker_loop vector_loop barrier recursive_barrier recursion);
        either!(allocates spins atomics orders_memory block_memory reads effects);
    }

    pub fn needs(&self, ambient: Ambient) -> bool {
        self.ambients.contains(&ambient)
    }

    pub fn has_inner_acc_loop(&self) -> bool {
        self.worker_loop || self.vector_loop
    }

    /// Whether it asks about the constructs around it.
    pub fn knows_its_place(&self) -> bool {
        self.ambients.iter().any(|ambient| !STACK.contains(ambient))
    }

    fn need_stack(&mut self) {
        self.ambients.extend(STACK);
    }

    fn need_barrier(&mut self) {
        self.barrier = true;
        self.ambients.insert(Ambient::NumThreads);
    }

    fn note_loop(&mut self, it: &Loop) {
        let mut threads = false;
        match &it.sharing {
            Sharing::OpenMp(clauses) => {
                threads = clauses.workshare.is_some();
                self.simd |= !threads && wants_lanes(it);
                let takes_turns = clauses.ordered && clauses.workshare != Some(Schedule::Any);
                if threads && (takes_turns || it.reductions.iter().any(reduces_into_memory)) {
                    self.need_barrier();
                }
            }
            Sharing::OpenAcc(levels) => {
                self.worker_loop |= levels.worker;
                self.vector_loop |= levels.vector;
            }
            Sharing::Auto(_) | Sharing::Sequential => {}
        }
        if is_among_teams(it) {
            self.spins |= it.reductions.iter().any(|it| matches!(it, Reduction::Custom { .. }));
            self.team_loop = true;
            self.ambients.extend([Ambient::TeamNum, Ambient::NumTeams]);
        }
        if threads {
            self.ambients.extend([Ambient::ThreadNum, Ambient::NumThreads]);
        }
    }
}

/// The local memory that each of a function's arrays of variable length may take, if it has so many.
pub fn local_room_for_each(arrays: usize) -> Option<u64> {
    const FOR_ALL: u64 = 8 << 10;
    const USEFUL: std::ops::RangeInclusive<u64> = 16..=2 << 10;
    let room = FOR_ALL / arrays.next_power_of_two() as u64;
    (arrays > 0 && room >= *USEFUL.start()).then(|| room.min(*USEFUL.end()))
}

pub fn reduces_into_memory(reduction: &Reduction) -> bool {
    !matches!(reduction, Reduction::Scalar { target: heddle_ir::Target::Var(_), .. })
}

/// Whether a `simd` loop can be long enough to keep most of a warp busy.
pub fn wants_lanes(it: &Loop) -> bool {
    let Sharing::OpenMp(clauses) = &it.sharing else { return false };
    clauses.simd.is_some_and(|safe| safe > 1) && !is_short(it)
}

pub fn is_among_teams(it: &Loop) -> bool {
    match &it.sharing {
        Sharing::OpenMp(clauses) => clauses.distribute.is_some(),
        Sharing::OpenAcc(levels) => levels.gang,
        Sharing::Auto(_) | Sharing::Sequential => false,
    }
}

pub fn is_short(it: &Loop) -> bool {
    let count = it.axes.iter().try_fold(1i128, |count, axis| Some(count.saturating_mul(axis.count.as_int()?)));
    count.is_some_and(|count| count < FEWEST_ITERATIONS.into())
}

/// The size of an array reduction's private copy, if it is constant.
pub fn array_bytes(reduction: &Reduction) -> Option<u64> {
    let Reduction::Array { element, count, .. } = reduction else { return None };
    u64::try_from(count.as_int()?).ok()?.checked_mul(element.bytes())
}

/// The facts and the memory effects of every function.
pub struct Survey {
    pub graph: CallGraph,
    pub facts: SecondaryMap<FuncId, Facts>,
    pub effects: SecondaryMap<FuncId, Effects>,
}

impl Survey {
    pub fn of(module: &Module) -> Survey {
        let graph = CallGraph::new(module);
        let components = graph.components().to_vec();
        let mut survey = Survey { graph, facts: SecondaryMap::new(), effects: SecondaryMap::new() };
        for component in components {
            let recursive = survey.graph.is_recursive(component[0]);
            loop {
                let mut changed = false;
                for &id in &component {
                    changed |= survey.update(module, id, recursive);
                }
                if !(changed && recursive) {
                    break;
                }
            }
        }
        survey
    }

    /// Says whether anything changed.
    fn update(&mut self, module: &Module, id: FuncId, recursive: bool) -> bool {
        let function = &module.functions[id];
        let effects = Pointers::of(function, &self.effects).summary(function);
        let mut facts = self.of_function(module, function);
        facts.effects = effects.is_observable();
        if recursive {
            facts.recursion = true;
            facts.recursive_barrier |= facts.barrier;
            facts.need_stack();
        }
        let changed = facts != self.facts[id] || effects != self.effects[id];
        (self.facts[id], self.effects[id]) = (facts, effects);
        changed
    }

    pub fn of_function(&self, module: &Module, function: &Function) -> Facts {
        let mut facts = self.of_block(module, function.body.as_deref().unwrap_or_default());
        if function.objects.values().any(|object| object.bytes > LARGEST_LOCAL_OBJECT) {
            facts.need_stack();
        }
        facts
    }

    pub fn of_stmt(&self, module: &Module, stmt: &Stmt) -> Facts {
        self.of_block(module, std::slice::from_ref(stmt))
    }

    pub fn of_block(&self, module: &Module, block: &[Stmt]) -> Facts {
        let mut facts = Facts::default();
        let mut placed = BTreeSet::new();
        walk(block, &mut |stmt| {
            if let Op::Label(label) = stmt.op {
                placed.insert(label);
            }
            facts.loops |= stmt.targets().iter().any(|label| placed.contains(*label));
            self.note(module, stmt, &mut facts);
        });
        facts
    }

    fn note(&self, module: &Module, stmt: &Stmt, facts: &mut Facts) {
        facts.statements += 1;
        facts.constructs |= stmt.is_construct();
        facts.block_memory |= stmt
            .args
            .iter()
            .any(|operand| matches!(operand, Operand::Global(id) if module.globals[*id].kind == GlobalKind::Shared));
        for reduction in stmt.reductions() {
            facts.effects |= reduces_into_memory(reduction);
            if matches!(reduction, Reduction::Array { .. })
                && array_bytes(reduction).is_none_or(|bytes| bytes > LARGEST_LOCAL_OBJECT)
            {
                facts.allocates = true;
                facts.need_stack();
            }
        }
        match &stmt.op {
            Op::Load(access) => {
                facts.reads |= !access.invariant;
                facts.effects |= access.volatile;
            }
            Op::Store(_) | Op::Fill { .. } | Op::Machine(Machine::Clock) => facts.effects = true,
            Op::Copy { .. } => (facts.reads, facts.effects) = (true, true),
            Op::Atomic(op, order) => {
                (facts.reads, facts.effects, facts.atomics) = (true, true, true);
                facts.orders_memory |= *order != Order::Relaxed || *op == Atomic::Load;
            }
            Op::Fence | Op::Machine(Machine::FenceSystem) => (facts.effects, facts.orders_memory) = (true, true),
            Op::Machine(Machine::Yield) => facts.spins = true,
            Op::Allocate | Op::StackMark | Op::StackRelease => {
                (facts.effects, facts.allocates) = (true, true);
                facts.need_stack();
            }
            Op::Ambient(ambient) => {
                facts.asks = true;
                facts.ambients.insert(*ambient);
            }
            Op::Barrier => facts.need_barrier(),
            Op::Call => {
                facts.calls = true;
                facts.include(&self.facts[stmt.callee().expect("calls through pointers are gone")]);
            }
            Op::Parallel(_) => facts.parallel = true,
            Op::Loop(it) => {
                facts.loops = true;
                facts.note_loop(it);
            }
            _ => {}
        }
    }
}
