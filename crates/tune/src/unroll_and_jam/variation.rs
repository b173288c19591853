//! With which of a tile's two axes each of a body's values varies, and what its iterations would share.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_analysis::control::{has_cycle, jumps, label_positions};
use heddle_analysis::uniformity::until_paths_join;
use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Function, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

use super::unroll::trips;

/// A set of the next three.
pub type Axes = u8;
pub const ROW: Axes = 1;
pub const COLUMN: Axes = 2;
pub const BOTH: Axes = ROW | COLUMN;
/// It may come from a load that a repeated iteration leaves out.
const UNSURE: Axes = 4;

/// In statements, for one iteration of the nest.
const MOST_UNROLLED: i64 = 2000;

pub struct Variation {
    vars: SecondaryMap<Var, Axes>,
}

/// Rows share loads.
pub struct Reuse {
    pub across_columns: bool,
    /// For one iteration.
    pub accumulator_registers: u64,
    /// The inner loops must be unrolled for the rows to find their common loads.
    pub is_short: bool,
}

/// Statements that are copied together: one, or those on which a tile's iterations may take different paths.
pub struct Unit {
    pub range: Range<usize>,
    pub axes: Axes,
}

impl Variation {
    /// `None` if paths cannot be kept apart, or a repeated iteration might fault on a value that it lacks.
    pub fn of(function: &Function, body: &[Stmt], seeds: &[(Var, Axes)]) -> Option<Variation> {
        let mut variation = Variation { vars: SecondaryMap::with_capacity(function.vars.len()) };
        seeds.iter().for_each(|&(var, axes)| variation.vars[var] = axes);
        while variation.spread(body)? {}
        let mut is_safe = true;
        walk(body, &mut |stmt| {
            let risked = match stmt.op {
                Op::Load(access) if !access.invariant && variation.operand(stmt.args[0]) & BOTH == BOTH => None,
                Op::Load(_) => Some(&stmt.args[..]),
                Op::Pure(Pure::Div | Pure::Rem | Pure::DivUnsigned | Pure::RemUnsigned) => {
                    Some(&stmt.args[..]).filter(|args| !function.type_of(args[0]).is_float())
                }
                Op::Branch(..) => Some(&stmt.args[..]),
                _ => None,
            };
            let operands =
                if stmt.is_construct() { Vec::from_iter(stmt.operands().into_iter().copied()) } else { Vec::new() };
            is_safe &= risked.unwrap_or(&operands).iter().all(|&arg| variation.operand(arg) & UNSURE == 0);
        });
        is_safe.then_some(variation)
    }

    pub fn operand(&self, operand: Operand) -> Axes {
        operand.as_var().map_or(0, |var| self.vars[var])
    }

    /// Whether a repeated iteration must leave it out. What only one iteration reads, that one may write too.
    pub fn is_guarded(&self, stmt: &Stmt) -> bool {
        match stmt.op {
            Op::Load(access) => !access.invariant && self.operand(stmt.args[0]) & BOTH == BOTH,
            ref op => matches!(op, Op::Store(_)),
        }
    }

    /// Of the statement itself, and not of what it holds.
    fn own_axes(&self, stmt: &Stmt) -> Axes {
        let read = stmt.operands().into_iter().copied();
        let axes = read.chain(stmt.results.iter().map(|&var| var.into())).fold(0, |axes, it| axes | self.operand(it));
        if self.is_guarded(stmt) { axes | BOTH | UNSURE } else { axes }
    }

    pub fn units(&self, list: &[Stmt]) -> Vec<Unit> {
        let positions = label_positions(list);
        let mut ranges = Vec::<Range<usize>>::new();
        for (at, stmt) in list.iter().enumerate() {
            let parts = !stmt.targets().is_empty() && self.own_axes(stmt) & BOTH != 0;
            let mut range = if parts { until_paths_join(list, at, &positions) } else { at..at + 1 };
            while let Some(earlier) = ranges.pop_if(|earlier| earlier.end > range.start) {
                range = earlier.start.min(range.start)..earlier.end.max(range.end);
            }
            ranges.push(range);
        }
        let unit = |range: Range<usize>| {
            let mut axes = self.own_axes(&list[range.start]);
            if range.len() > 1 || axes & BOTH != 0 {
                walk(&list[range.clone()], &mut |stmt| axes |= self.own_axes(stmt));
            }
            Unit { range, axes }
        };
        ranges.into_iter().map(unit).collect()
    }

    /// Returns whether anything changed.
    fn spread(&mut self, list: &[Stmt]) -> Option<bool> {
        let (mut changed, jumps) = (false, jumps(list));
        for Unit { range, axes } in self.units(list) {
            let stmts = &list[range.clone()];
            // The paths through a unit start at its start, and meet at its end.
            let stays = |&(from, to): &(usize, usize)| match (range.contains(&from), range.contains(&to)) {
                (true, false) => to == range.end,
                (false, true) => false,
                _ => true,
            };
            (range.len() == 1 && (axes & BOTH == 0 || stmts[0].targets().is_empty()) || jumps.iter().all(stays))
                .then_some(())?;
            let mut include = |this: &mut Self, var: Var, axes: Axes| {
                changed |= axes & !this.vars[var] != 0;
                this.vars[var] |= axes;
            };
            match stmts {
                [stmt @ Stmt { op: Op::Loop(it), .. }] if axes & BOTH == 0 => {
                    for (private, target) in stmt.bound_vars().into_iter().skip(it.axes.len()).zip(stmt.target_vars()) {
                        let axes = self.vars[private] | self.vars[target];
                        [private, target].into_iter().for_each(|var| include(self, var, axes));
                    }
                    changed |= self.spread(&it.body)?;
                }
                [stmt] if !stmt.is_construct() => stmt.results.iter().for_each(|&var| include(self, var, axes)),
                // Only what may come from a guarded load is unsure, since no branch may.
                _ => {
                    assigned_vars(stmts).into_iter().for_each(|var| include(self, var, axes & BOTH));
                    walk(stmts, &mut |stmt| {
                        let unsure =
                            stmt.bound_vars().into_iter().fold(self.own_axes(stmt), |all, var| all | self.vars[var]);
                        stmt.results
                            .iter()
                            .copied()
                            .chain(stmt.target_vars())
                            .for_each(|var| include(self, var, unsure & UNSURE));
                    });
                }
            }
        }
        Some(changed)
    }

    /// An estimate. `None` if rows share too little, or loads are not what the inner loops wait for.
    pub fn reuse(&self, function: &Function, body: &[Stmt]) -> Option<Reuse> {
        let mut inner = Inner::default();
        let is_short = self.survey(body, false, &mut inner).is_some_and(|size| size <= MOST_UNROLLED);
        let is_shared = |axis: Axes| 3 * inner.loads.iter().filter(|&&it| it & axis == 0).count() >= inner.loads.len();
        let has_only = |axis: Axes| inner.loads.iter().any(|&axes| axes & BOTH == axis);
        let is_filter = is_short && inner.moves_along_rows && inner.loads.contains(&BOTH);
        let mut assignments = BTreeMap::<Var, usize>::new();
        walk(body, &mut |stmt| {
            stmt.results.iter().chain(&stmt.target_vars()).for_each(|&it| *assignments.entry(it).or_default() += 1)
        });
        let carried = assignments.iter().filter(|&(&var, &count)| count > 1 && self.vars[var] & BOTH == BOTH);
        ((is_filter || has_only(COLUMN) && is_shared(ROW)) && !inner.is_slow).then(|| Reuse {
            across_columns: has_only(ROW) && !is_filter && is_shared(COLUMN),
            accumulator_registers: carried.map(|(&it, _)| function.vars[it].ty.bytes().div_ceil(4)).sum::<u64>().max(1),
            is_short: is_filter,
        })
    }

    /// Returns the number of statements with all loops unrolled, if they can be.
    fn survey(&self, list: &[Stmt], is_in_loop: bool, inner: &mut Inner) -> Option<i64> {
        use Pure::*;
        inner.is_slow |= has_cycle(list);
        let mut size = Some(list.len() as i64);
        for Unit { range, axes } in self.units(list) {
            let (stmt, stmts) = (&list[range.start], &list[range.clone()]);
            let is_costly = |it: &Stmt| matches!(it.op, Op::Pure(Div | Sqrt | FastSin | FastCos | FastExp2 | FastLog2));
            inner.is_slow |= is_in_loop && axes & BOTH == BOTH && stmts.iter().any(is_costly);
            match &stmt.op {
                _ if range.len() > 1 || stmt.is_construct() && axes & BOTH != 0 => {
                    inner.is_slow |= stmts.iter().any(Stmt::is_construct);
                    let loads = stmts.iter().filter(|stmt| is_in_loop && matches!(stmt.op, Op::Load(_)));
                    inner.loads.extend(loads.map(|_| axes | UNSURE));
                }
                Op::Loop(it) => {
                    let unrolled = self.survey(&it.body, true, inner).zip(trips(it));
                    size =
                        size.zip(unrolled).map(|(size, (each, trips))| size.saturating_add(each.saturating_mul(trips)));
                }
                Op::Load(_) if is_in_loop => inner.loads.push(axes),
                Op::Pure(Add | AddExact | Sub | SubExact) if is_in_loop && axes == ROW => {
                    inner.moves_along_rows |=
                        stmt.args.iter().any(|&arg| arg.as_var().is_some() && self.operand(arg) == 0);
                }
                _ => {}
            }
        }
        size
    }
}

/// What the inner loops hold.
#[derive(Default)]
struct Inner {
    loads: Vec<Axes>,
    /// A row's number is added to something that all rows have in common.
    moves_along_rows: bool,
    /// They do costly arithmetic, or cannot be run as one.
    is_slow: bool,
}
