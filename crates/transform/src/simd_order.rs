//! Keeps the lexically forward dependences of `simd` loops.
//!
//! OpenMP lets a statement of such a loop depend on an earlier statement of another iteration, because vector units
//! run in step. Lanes do not. So a lane barrier goes between accesses that may conflict. Where none can, as within
//! an inner loop, the lanes depend on a test at run time, or are not used.

use std::collections::{BTreeMap, BTreeSet};

use heddle_analysis::control::{jumps, may_repeat};
use heddle_analysis::dependence::pair_independence;
use heddle_analysis::facts::wants_lanes;
use heddle_analysis::freedom::Freedom;
use heddle_analysis::memory::Memory;
use heddle_analysis::poly::{Emitter, Poly};
use heddle_analysis::subscripts::{Use, shared_uses, uses};
use heddle_analysis::survey::Surroundings;
use heddle_ir::{
    Block, Builder, Diagnostic, Function, Loop, Op, Operand, Severity, Sharing, Stmt, any_stmt, rewrite_loops,
};

struct Order {
    /// The statements of the body before which a barrier goes.
    barriers: Vec<usize>,
    /// What the lanes need besides.
    condition: Poly,
}

pub fn run(function: &mut Function, around: Surroundings) -> Vec<Diagnostic> {
    let mut remarks = Vec::new();
    if !any_stmt(function.stmts(), |stmt| stmt.as_loop().is_some_and(wants_lanes)) {
        return remarks;
    }
    let (memory, freedom) = (around.memory(function), Freedom::of(around, function.stmts()));
    rewrite_loops(
        function,
        |function, stmt, it| {
            (wants_lanes(it) && !freedom.is_concurrent(it)).then(|| order(&memory, function, stmt, it))
        },
        |out, it, Order { barriers, condition }| match (condition.constant(), &mut it.sharing) {
            (Some(0), Sharing::OpenMp(clauses)) => {
                clauses.simd = None;
                let message = "simd loop runs in order: an iteration may use what another writes";
                remarks.push(around.module.diagnostic(Severity::Remark, out.location, message));
            }
            (known, _) => {
                it.independent_if = known.is_none().then(|| Emitter::default().condition(out, &condition));
                it.body = in_phases(out.function, std::mem::take(&mut it.body), &barriers);
            }
        },
    );
    remarks
}

fn order(memory: &Memory, function: &Function, stmt: &Stmt, it: &Loop) -> Order {
    let (all, counters, repeats) =
        (uses(memory, function, stmt), Vec::from_iter(0..it.axes.len()), may_repeat(&it.body));
    let (mut barriers, mut conditions, mut phase) = (Vec::new(), BTreeSet::new(), Vec::<(usize, &Use)>::new());
    for later in shared_uses(&all, stmt) {
        let Some(at) = later.position else { continue };
        // Were one address the same in two iterations, there would be a backward dependence too.
        let address = later.reference.address.filter(|&address| memory.definitions.is_stable(address));
        let mut start = 0;
        for &(earlier_at, earlier) in phase.iter().rev() {
            if earlier_at < start || address.is_some() && earlier.reference.address == address {
                continue;
            }
            let condition = pair_independence(memory, earlier, later, &counters);
            match (earlier_at + 1..=at).rfind(|&cut| !(repeats[cut - 1] && repeats[cut])) {
                _ if condition.constant() == Some(1) => {}
                Some(cut) => {
                    barriers.push(cut);
                    start = cut;
                }
                None => drop(conditions.insert(condition)),
            }
        }
        phase.retain(|&(earlier_at, _)| earlier_at >= start);
        phase.push((at, later));
    }
    Order { barriers, condition: Poly::all(conditions) }
}

/// A jump across a barrier ends its phase instead, and leaves the number of the label at which to go on.
fn in_phases(function: &mut Function, body: Block, barriers: &[usize]) -> Block {
    let phase_of = |at: usize| barriers.partition_point(|&barrier| barrier <= at);
    let crossing = jumps(&body).into_iter().filter(|&(from, to)| phase_of(from) != phase_of(to));
    let label_at = |(_, to): (usize, usize)| if let Op::Label(label) = body[to].op { Some((label, to)) } else { None };
    let far: BTreeMap<_, _> = crossing.filter_map(label_at).collect();
    let mut out = Builder::new(function);
    let resume = (!far.is_empty()).then(|| out.variable(Operand::i32(0)));
    let mut stmts = body.into_iter();
    for (phase, start) in [0].iter().chain(barriers).enumerate() {
        if phase > 0 {
            out.emit(&[], Op::LaneBarrier, &[]);
        }
        let stmts = stmts.by_ref().take(barriers.get(phase).map_or(usize::MAX, |end| end - start));
        let Some(resume) = resume else {
            out.block.extend(stmts);
            continue;
        };
        let (top, end, mut exits) = (out.new_label(), out.new_label(), BTreeMap::new());
        let entries = far.iter().filter(|(_, at)| phase_of(**at) == phase).map(|(label, at)| (*at as u128, *label));
        out.emit(
            &[],
            Op::Switch { cases: [(0, top)].into_iter().chain(entries).collect(), default: end },
            &[resume.into()],
        );
        out.place(top);
        for mut stmt in stmts {
            for label in stmt.targets_mut() {
                if let Some(&at) = far.get(label).filter(|&&at| phase_of(at) != phase) {
                    *label = *exits.entry(at).or_insert_with(|| out.new_label());
                }
            }
            out.block.push(stmt);
        }
        out.assign(resume, Operand::i32(0));
        for (at, exit) in exits {
            out.jump(end);
            out.place(exit);
            out.assign(resume, Operand::i32(at as i32));
        }
        out.place(end);
    }
    out.block
}
