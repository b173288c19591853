//! What a piece of code, with all that it calls, asks of the hardware and of its surroundings.

use std::collections::BTreeSet;

use heddle_ir::{Ambient, Loop, Op, Reduction, Schedule, Sharing};
use heddle_target::tuning::FEWEST_ITERATIONS;

const STACK: [Ambient; 3] = [Ambient::StackTop, Ambient::StackEnd, Ambient::StackBytes];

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
    pub scans: bool,
    /// Warps accumulate into copies of their own.
    pub accumulates: bool,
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
    pub(crate) fn include(&mut self, other: &Facts) {
        self.ambients.extend(&other.ambients);
        macro_rules! either {
            ($($field:ident)*) => { $(self.$field |= other.$field;)* };
        }
        either!(asks constructs parallel simd team_loop worker_loop vector_loop barrier recursive_barrier recursion);
        either!(scans accumulates allocates spins atomics orders_memory block_memory reads effects);
    }

    pub fn needs(&self, ambient: Ambient) -> bool {
        self.ambients.contains(&ambient)
    }

    pub fn has_inner_acc_loop(&self) -> bool {
        self.worker_loop || self.vector_loop
    }

    /// Whether a team has several hardware threads for its loops.
    pub fn has_block(&self) -> bool {
        self.parallel || self.has_inner_acc_loop()
    }

    /// Whether it asks about the constructs around it.
    pub fn knows_its_place(&self) -> bool {
        self.ambients.iter().any(|ambient| !STACK.contains(ambient))
    }

    pub(crate) fn need_stack(&mut self) {
        self.ambients.extend(STACK);
    }

    pub(crate) fn need_barrier(&mut self) {
        self.barrier = true;
        self.ambients.insert(Ambient::NumThreads);
    }

    pub(crate) fn note_loop(&mut self, it: &Loop) {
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

/// Whether it is shared among teams, or is OpenACC's. Only such a loop is likely to be large.
pub fn is_wide(it: &Loop) -> bool {
    is_among_teams(it) || matches!(it.sharing, Sharing::OpenAcc(_))
}

pub fn is_short(it: &Loop) -> bool {
    let count = it.axes.iter().try_fold(1i128, |count, axis| Some(count.saturating_mul(axis.count.as_int()?)));
    count.is_some_and(|count| count < FEWEST_ITERATIONS.into())
}

/// The size of an array reduction's private copy, if that is bounded.
pub fn array_bytes(reduction: &Reduction) -> Option<u64> {
    let Reduction::Array { element, count, at_most, .. } = reduction else { return None };
    count.as_int().map_or(*at_most, |count| u64::try_from(count).ok())?.checked_mul(element.bytes())
}

/// Whether it reduces an array whose copies must be combined in a fixed order.
pub fn is_ordered_array(reduction: &Reduction) -> bool {
    matches!(*reduction, Reduction::Array { combiner, element, .. } if !combiner.has_no_order(element))
}

pub fn has_scan(it: &Loop) -> bool {
    it.body.iter().any(|stmt| matches!(stmt.op, Op::Scan(_)))
}

/// Whether lowering may run every merge among these reductions on any two copies.
pub fn is_all_by_value(reductions: &[Reduction]) -> bool {
    !reductions.iter().any(|it| matches!(it, Reduction::Custom { by_value: None, .. }))
}

/// Whether the construct gives its body to parts of a team.
pub fn divides_team(op: &Op) -> bool {
    match op {
        Op::Parallel(_) => true,
        Op::Loop(it) => match &it.sharing {
            Sharing::OpenAcc(levels) => levels.worker || levels.vector,
            Sharing::OpenMp(clauses) => clauses.simd.is_some(),
            Sharing::Auto(_) | Sharing::Sequential => false,
        },
        _ => false,
    }
}
