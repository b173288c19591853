//! With which of a tile's two axes each of a body's values varies, and what its iterations would share.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_analysis::control::{jumps, may_repeat};
use heddle_analysis::uniformity::until_paths_join;
use heddle_ir::analysis::assigned_vars;
use heddle_ir::{Function, Label, Location, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

/// A set of the next three.
pub type Axes = u8;
pub const ROW: Axes = 1;
pub const COLUMN: Axes = 2;
pub const BOTH: Axes = ROW | COLUMN;
/// It may come from a load that a repeated iteration leaves out.
const UNSURE: Axes = 4;

/// Inner loops with no more iterations than this in all are unrolled fully, so that rows find their common loads.
const MOST_UNROLLED_TRIPS: u64 = 128;
/// For other inner loops.
const UNROLL_COUNT: u32 = 4;

pub struct Variation {
    vars: SecondaryMap<Var, Axes>,
}

pub struct Reuse {
    pub across_rows: bool,
    pub across_columns: bool,
    /// For one iteration.
    pub accumulator_registers: u64,
    pub unroll_counts: Vec<(Location, u32)>,
}

/// Statements that are copied together: one, or those on which a tile's iterations may take different paths.
pub struct Unit {
    pub range: Range<usize>,
    pub axes: Axes,
}

impl Variation {
    /// `None` if paths cannot be kept apart, or a repeated iteration might fault on a value that it lacks.
    pub fn of(function: &Function, body: &[Stmt], row: Var, column: Var) -> Option<Variation> {
        let mut variation = Variation { vars: SecondaryMap::with_capacity(function.vars.len()) };
        (variation.vars[row], variation.vars[column]) = (ROW, COLUMN);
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
        let label_at =
            |(at, stmt): (usize, &Stmt)| if let Op::Label(label) = stmt.op { Some((label, at)) } else { None };
        let positions: BTreeMap<Label, usize> = list.iter().enumerate().filter_map(label_at).collect();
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

    /// An estimate.
    pub fn reuse(&self, function: &Function, body: &[Stmt]) -> Reuse {
        let mut inner = Inner::default();
        self.survey(body, false, &mut inner);
        let trips = inner.loops.iter().try_fold(1u64, |all, (_, trips)| all.checked_mul((*trips)?));
        let is_short = trips.is_some_and(|trips| trips <= MOST_UNROLLED_TRIPS);
        let is_shared =
            |axis: Axes| 3 * inner.loads.iter().filter(|&&axes| axes & axis == 0).count() >= inner.loads.len();
        let has_columns_only = inner.loads.iter().any(|&axes| axes & BOTH == COLUMN);
        let has_rows_only = inner.loads.iter().any(|&axes| axes & BOTH == ROW);
        let is_filter = is_short && inner.moves_along_rows && inner.loads.iter().any(|&axes| axes == BOTH);
        let across_rows = is_filter || has_columns_only && is_shared(ROW);
        let mut assignments = BTreeMap::<Var, usize>::new();
        walk(body, &mut |stmt| {
            stmt.results.iter().chain(&stmt.target_vars()).for_each(|&it| *assignments.entry(it).or_default() += 1)
        });
        let carried = assignments.iter().filter(|&(&var, &count)| count > 1 && self.vars[var] & BOTH == BOTH);
        let hint = |&(location, trips): &(Location, Option<u64>)| {
            (location, trips.filter(|_| is_short).map_or(UNROLL_COUNT, |it| it as u32))
        };
        Reuse {
            across_rows: across_rows && !inner.has_varying_loop,
            across_columns: has_rows_only && !is_filter && is_shared(COLUMN),
            accumulator_registers: carried
                .map(|(&var, _)| function.vars[var].ty.bytes().div_ceil(4))
                .sum::<u64>()
                .max(1),
            unroll_counts: if is_short || inner.loops.len() == 1 {
                inner.loops.iter().map(hint).collect()
            } else {
                Vec::new()
            },
        }
    }

    fn survey(&self, list: &[Stmt], is_in_loop: bool, inner: &mut Inner) {
        let (repeats, jumps) = (may_repeat(list), jumps(list));
        for Unit { range, axes } in self.units(list) {
            let (at, stmt) = (range.start, &list[range.start]);
            let is_repeated = is_in_loop || repeats[at];
            match &stmt.op {
                _ if range.len() > 1 || stmt.is_construct() && axes & BOTH != 0 => {
                    let stmts = &list[range.clone()];
                    inner.has_varying_loop |= stmts.iter().any(Stmt::is_construct)
                        || jumps.iter().any(|(from, to)| range.contains(from) && to <= from);
                    let loads = stmts.iter().filter(|stmt| is_repeated && matches!(stmt.op, Op::Load(_)));
                    inner.loads.extend(loads.map(|_| axes | UNSURE));
                }
                Op::Loop(it) => {
                    let trips = it.axes.iter().try_fold(1u64, |all, axis| all.checked_mul(axis.count.as_int()? as u64));
                    inner.loops.push((stmt.location, trips));
                    self.survey(&it.body, true, inner);
                }
                Op::Load(_) if is_repeated => inner.loads.push(axes),
                Op::Branch(..) if repeats[at] => inner.loops.push((stmt.location, constant_trips(list, at))),
                Op::Pure(Pure::Add | Pure::AddExact | Pure::Sub | Pure::SubExact) if is_repeated && axes == ROW => {
                    inner.moves_along_rows |=
                        stmt.args.iter().any(|&arg| arg.as_var().is_some() && self.operand(arg) == 0);
                }
                _ => {}
            }
        }
    }
}

/// What the inner loops hold.
#[derive(Default)]
struct Inner {
    loads: Vec<Axes>,
    /// Each with its number of trips, if that is constant.
    loops: Vec<(Location, Option<u64>)>,
    /// A row's number is added to something that all rows have in common.
    moves_along_rows: bool,
    has_varying_loop: bool,
}

/// An upper estimate, for a branch that compares a constant with a counter that starts at one.
fn constant_trips(list: &[Stmt], branch: usize) -> Option<u64> {
    let test = list[..branch].iter().rfind(|stmt| stmt.results.first() == list[branch].args[0].as_var().as_ref())?;
    let limit = test.args.iter().find_map(|arg| arg.as_int())?;
    let counter = test.args.iter().find_map(|arg| arg.as_var())?;
    let start = |stmt: &Stmt| {
        stmt.args.first()?.as_int().filter(|_| stmt.op == Op::Pure(Pure::Move) && stmt.results == [counter])
    };
    u64::try_from((limit - list.iter().find_map(start)?).unsigned_abs() + 1).ok()
}
