//! Gives the array assignments of `workshare` their Fortran meaning where the two sides overlap.
//!
//! gfortran needs no temporary where one direction of the outermost loop reads each element before it is assigned.
//! But it then shares that loop among the threads, and forgets the direction. Different arrays it has told apart.

use heddle_analysis::dependence::{pair_independence, read_trails_write};
use heddle_analysis::memory::{Memory, Mode};
use heddle_analysis::poly::{Emitter, Poly};
use heddle_analysis::subscripts::{shared_uses, uses};
use heddle_analysis::survey::Survey;
use heddle_ir::{
    Axis, Builder, Diagnostic, Function, Loop, Module, Operand, Schedule, Sharing, Stmt, any_stmt, rewrite_loops,
};

use crate::draft::{Outcome, rewrite_functions};
use crate::induction::reverse;
use crate::report::Report;

struct Order {
    is_independent: Poly,
    /// `None` if nothing tells.
    runs_backwards: Option<Poly>,
}

fn is_assignment(it: &Loop) -> bool {
    matches!(&it.sharing, Sharing::OpenMp(clauses) if clauses.array_assignment)
}

pub fn order_array_assignments(module: &mut Module, survey: &Survey) -> Vec<Diagnostic> {
    let has_any = |body: &[Stmt]| any_stmt(body, |stmt| stmt.as_loop().is_some_and(is_assignment));
    rewrite_functions(
        module,
        survey,
        |_, body| has_any(body),
        |mut draft, context| {
            draft.clean(context);
            draft.recover_loops(context, None, is_assignment);
            let mut report = Report::default();
            draft.with_memory(context, |memory, function, body| {
                function.body = Some(std::mem::take(body));
                rewrite_loops(
                    function,
                    |function, stmt, it| is_assignment(it).then(|| order(memory, function, stmt)),
                    |out, it, order| apply(out, it, order, &mut report),
                );
                *body = function.body.take().unwrap_or_default();
            });
            Some(Outcome::single(draft.finish(context), report.into_diagnostics(context.around.module)))
        },
    )
}

fn order(memory: &Memory, function: &Function, stmt: &Stmt) -> Order {
    let all = uses(memory, function, stmt);
    let accesses = shared_uses(&all, stmt).into_iter().filter(|it| it.reference.address.is_some());
    let (reads, writes): (Vec<_>, Vec<_>) = accesses.partition(|it| it.reference.mode == Mode::Read);
    let (mut conditions, mut runs_backwards) = (Vec::new(), Some(Poly::from(0)));
    for (write, read) in writes.iter().flat_map(|write| reads.iter().map(move |read| (write, read))) {
        let (a, b) = (&write.reference, &read.reference);
        if a.root != b.root || a.address == b.address || !memory.may_conflict(a, b) {
            continue;
        }
        let condition = pair_independence(memory, write, read, &[0]);
        let trails = write.footprint.as_ref().zip(read.footprint.as_ref()).map(|(a, b)| read_trails_write(a, b, 0));
        runs_backwards =
            runs_backwards.zip(trails).map(|(so_far, trails)| so_far.or(&condition.vanishes().and(&trails)));
        conditions.push(condition);
    }
    Order { is_independent: Poly::all(conditions), runs_backwards }
}

/// One thread runs the whole loop by taking it as one chunk.
fn apply(out: &mut Builder, it: &mut Loop, order: Order, report: &mut Report) {
    let (Sharing::OpenMp(clauses), axis) = (&mut it.sharing, &mut it.axes[0]) else { return };
    clauses.array_assignment = false;
    if order.is_independent.constant() == Some(1) {
        return;
    }
    let mut emitter = Emitter::default();
    let is_independent = emitter.condition(out, &order.is_independent);
    clauses.workshare = Some(Schedule::Chunks(out.select(is_independent, Operand::i64(1), axis.count)));
    let Some(runs_backwards) = order.runs_backwards else { return report.unknown_overlap(out.location) };
    let runs_backwards = emitter.condition(out, &runs_backwards);
    let Axis { first, step, .. } = reverse(out, *axis);
    (axis.first, axis.step) =
        (out.select(runs_backwards, first, axis.first), out.select(runs_backwards, step, axis.step));
}
