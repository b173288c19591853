//! Whether two iterations of a nest can touch the same memory, one of them writing.
//!
//! Nothing is assumed about subscripts staying within their bounds. Where strides, extents or addresses are known
//! only at run time, the answer is a condition on them. A condition that could hold only for a degenerate loop, as
//! for `a[i] = a[i - 1]`, counts as a dependence.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{Function, Op, Stmt};

use crate::memory::{Memory, Mode, Reference};
use crate::origins::Root;
use crate::poly::{Atom, Poly};
use crate::subscripts::{Dimension, Footprint, Use};

/// Bounds the time that a launch spends on the tests between arrays, whose number grows as a square.
const MOST_OVERLAP_TESTS: usize = 2048;
/// Accesses to one array that make more pairs than this are first tested as a whole.
const MANY_PAIRS: usize = 64;
/// So are more rows of one array than this, if they lie along a few dimensions and have only a few offsets.
const MANY_ROWS: usize = 16;
const FEW: usize = 4;

pub struct Dependence {
    pub write: Reference,
    pub other: Reference,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The subscripts are understood, and they overlap.
    None,
    Subscript,
    TooManyTests,
}

/// Accesses that differ only by constant offsets, which are tested together.
#[derive(Clone)]
struct Family<'u> {
    first: &'u Use,
    /// With the constant taken out of its base.
    footprint: Option<Footprint>,
    members: BTreeMap<i64, &'u Reference>,
}

impl Family<'_> {
    fn reads(&self) -> bool {
        self.first.reference.mode == Mode::Read
    }

    fn at(&self, offset: i64) -> Option<Footprint> {
        self.footprint.as_ref().map(|it| Footprint { base: &it.base + &offset.into(), ..it.clone() })
    }

    /// One access that covers them all.
    fn hull(&self) -> Option<Footprint> {
        let (least, most) = (*self.members.first_key_value()?.0, *self.members.last_key_value()?.0);
        self.at(least).map(|it| Footprint { bytes: &it.bytes + &most.wrapping_sub(least).into(), ..it })
    }
}

fn families<'u>(uses: &[&'u Use]) -> Vec<Family<'u>> {
    let (mut numbers, mut families) = (BTreeMap::new(), Vec::new());
    for &it in uses {
        let (base, offset) = it.footprint.as_ref().map(|it| it.base.split_constant()).unwrap_or_default();
        let footprint = it.footprint.as_ref().map(|it| Footprint { base, ..it.clone() });
        let key = (&it.reference.root, it.reference.mode, it.reference.tbaa, footprint.clone());
        let number = *numbers.entry(key).or_insert_with(|| {
            families.push(Family { first: it, footprint, members: BTreeMap::new() });
            families.len() - 1
        });
        families[number].members.entry(offset).or_insert(&it.reference);
    }
    families
}

/// Joins the families that differ only by multiples of strides, as `a(i, 1)` to `a(i, 400)` do, into one that an
/// inner loop might have made. Otherwise the tests would grow as the square of their number.
fn join_rows<'u>(families: &[Family<'u>]) -> Vec<Family<'u>> {
    let mut groups = BTreeMap::<_, Vec<&Family>>::new();
    for family in families {
        let Reference { root, mode, tbaa, .. } = &family.first.reference;
        let shape = family.footprint.as_ref().map(|it| (&it.dimensions, &it.bytes, &it.valid_if));
        groups.entry((root, mode, tbaa, shape)).or_default().push(family);
    }
    let joined = |rows: &[&Family<'u>]| {
        let bases: Vec<_> = rows.iter().map(|it| Some(&it.footprint.as_ref()?.base)).collect::<Option<_>>()?;
        let (base, steps) = Poly::lattice(&bases)?;
        let members: BTreeMap<_, _> = rows.iter().flat_map(|it| it.members.clone()).collect();
        let is_regular = steps.len() <= FEW && members.len() <= FEW && rows[0].first.reference.root != Root::Unknown;
        let mut footprint = Footprint { base, ..rows[0].footprint.clone().filter(|_| is_regular)? };
        let dimension = |(stride, last): (Poly, i64)| Dimension { counter: usize::MAX, stride, last: last.into() };
        footprint.dimensions.extend(steps.into_iter().map(dimension));
        Some(Family { first: rows[0].first, footprint: Some(footprint), members })
    };
    let group = |rows: Vec<&Family<'u>>| match (rows.len() > MANY_ROWS).then(|| joined(&rows)).flatten() {
        Some(family) => vec![family],
        None => rows.into_iter().cloned().collect(),
    };
    groups.into_values().flat_map(group).collect()
}

/// The condition under which iterations that differ in any of these counters are independent.
pub fn independence(memory: &Memory, uses: &[&Use], parallel: &[usize]) -> Result<Poly, Box<Dependence>> {
    independence_by(memory, uses, parallel, false)
}

/// With `may_launch`, the condition may need a launch of its own, which compares any number of arrays.
pub fn independence_by(
    memory: &Memory,
    uses: &[&Use],
    parallel: &[usize],
    may_launch: bool,
) -> Result<Poly, Box<Dependence>> {
    let families = families(uses);
    let joined = Some(join_rows(&families)).filter(|joined| joined.len() < families.len());
    match joined.and_then(|joined| among_families(memory, &joined, parallel, may_launch).ok()) {
        Some(condition) => Ok(condition),
        None => among_families(memory, &families, parallel, may_launch),
    }
}

fn among_families(
    memory: &Memory,
    families: &[Family],
    parallel: &[usize],
    may_launch: bool,
) -> Result<Poly, Box<Dependence>> {
    let (mut conditions, mut overlap_tests) = (BTreeSet::new(), BTreeSet::new());
    let (hulls, mut suspects) = (Vec::from_iter(families.iter().map(Family::hull)), BTreeMap::<_, BTreeSet<_>>::new());
    for (at, write) in families.iter().enumerate().filter(|(_, it)| !it.reads()) {
        for (other_at, other) in families.iter().enumerate().filter(|(other, it)| *other >= at || it.reads()) {
            let [a, b] = [write, other].map(|it| &it.first.reference);
            if !(a.mode.conflicts_with(b.mode) && memory.may_alias((&a.root, a.tbaa), (&b.root, b.tbaa))) {
                continue;
            }
            let found = |doubt| Box::new(Dependence { write: a.clone(), other: b.clone(), doubt });
            let (Some(written), Some(touched)) = (&hulls[at], &hulls[other_at]) else {
                return Err(found(Doubt::Subscript));
            };
            if is_one_array(a, b) {
                conditions.extend(within_families([write, other], [written, touched], parallel)?);
            } else {
                [(a, at), (b, other_at)]
                    .into_iter()
                    .for_each(|(it, at)| _ = suspects.entry(&it.root).or_default().insert(at));
                if overlap_tests.len() <= MOST_OVERLAP_TESTS {
                    let are_single = write.members.len() == 1 && other.members.len() == 1;
                    let condition = between_arrays(written, touched, are_single && a.mode == Mode::Write);
                    if condition.is_zero() {
                        return Err(found(Doubt::None));
                    }
                    overlap_tests.insert(condition);
                }
                if overlap_tests.len() > MOST_OVERLAP_TESTS && !may_launch {
                    return Err(found(Doubt::TooManyTests));
                }
            }
            conditions.extend([written.valid_if.clone(), touched.valid_if.clone()]);
        }
    }
    if overlap_tests.len() > MOST_OVERLAP_TESTS {
        overlap_tests = BTreeSet::from([all_apart(families, &hulls, &suspects)]);
    }
    Ok(Poly::all(conditions.into_iter().chain(overlap_tests)))
}

/// One test in place of many: no array that is written overlaps another. Each array comes with its families' numbers.
fn all_apart(families: &[Family], hulls: &[Option<Footprint>], arrays: &BTreeMap<&Root, BTreeSet<usize>>) -> Poly {
    let span = |members: &BTreeSet<usize>| {
        let ranges = members.iter().flat_map(|&at| &hulls[at]).map(Footprint::range);
        let (start, end) = ranges.reduce(|a, b| (-&(-&a.0).greater_of(&-&b.0), a.1.greater_of(&b.1)))?;
        Some([start, end])
    };
    let (read, written): (Vec<_>, Vec<_>) = arrays.values().partition(|it| it.iter().all(|&at| families[at].reads()));
    Atom::Apart(written.len(), written.iter().chain(&read).filter_map(|it| span(it)).collect()).into()
}

fn is_one_array(a: &Reference, b: &Reference) -> bool {
    a.root == b.root || a.root == Root::Unknown || b.root == Root::Unknown
}

/// Only the distance between two members matters, so each distance is tested once.
fn within_families(
    [write, other]: [&Family; 2],
    [written, touched]: [&Footprint; 2],
    parallel: &[usize],
) -> Result<Vec<Poly>, Box<Dependence>> {
    if write.members.len() * other.members.len() > MANY_PAIRS {
        let condition = within_one_array(written, touched, parallel);
        if !condition.is_zero() {
            return Ok(vec![condition]);
        }
    }
    let (mut distances, mut conditions) = (BTreeSet::new(), Vec::new());
    for (&from, &a) in &write.members {
        for (&to, &b) in other.members.iter().filter(|(to, _)| distances.insert(to.wrapping_sub(from))) {
            let pair = write.at(from).zip(other.at(to));
            match pair.map(|(a, b)| within_one_array(&a, &b, parallel)).filter(|it| !it.is_zero()) {
                Some(condition) => conditions.push(condition),
                None => return Err(Box::new(Dependence { write: a.clone(), other: b.clone(), doubt: Doubt::None })),
            }
        }
    }
    Ok(conditions)
}

/// The condition under which iterations that differ in any of these counters do not conflict in these two accesses.
/// It is 0 where nothing is known.
pub fn pair_independence(memory: &Memory, a: &Use, b: &Use, parallel: &[usize]) -> Poly {
    if !memory.may_conflict(&a.reference, &b.reference) {
        return 1.into();
    }
    let (Some(first), Some(second)) = (&a.footprint, &b.footprint) else { return 0.into() };
    let mut condition = within_one_array(first, second, parallel);
    if !is_one_array(&a.reference, &b.reference) {
        let is_injective = within_one_array(first, first, parallel);
        condition = apart(first, second).or(&between_arrays(first, second, true).and(&is_injective));
    }
    condition.and(&first.valid_if).and(&second.valid_if)
}

/// The condition under which none of these accesses writes what the loads read, whose addresses are invariant.
pub fn spares(memory: &Memory, function: &Function, uses: &[Use], loads: &[&Stmt]) -> Option<Poly> {
    let mut conditions = BTreeSet::new();
    for load in loads {
        let Op::Load(access) = load.op else { return None };
        let (root, start) = (memory.root(load.args[0]), Poly::from(Atom::Signed(load.args[0])));
        let end = &start + &(function.vars[load.results[0]].ty.bytes() as i64).into();
        for Use { reference, footprint, .. } in uses.iter().filter(|it| it.reference.mode != Mode::Read) {
            if memory.may_alias((&root, access.tbaa), (&reference.root, reference.tbaa)) {
                let (low, high) = footprint.as_ref()?.range();
                conditions.extend([end.at_most(&low).or(&high.at_most(&start)), footprint.as_ref()?.valid_if.clone()]);
            }
        }
    }
    Some(Poly::all(conditions)).filter(|it| !it.is_zero())
}

/// Where two accesses to one array conflict: whether the read gets to an element after the write does, so that
/// only counting this counter downwards lets it see the old value.
pub fn read_trails_write(write: &Footprint, read: &Footprint, counter: usize) -> Poly {
    let step = |it: &Footprint| it.dimensions.iter().find(|it| it.counter == counter).cloned();
    let (Some(written), Some(reading)) = (step(write), step(read)) else { return 0.into() };
    let first_iteration = |it: &Footprint| {
        let mut inner = it.clone();
        inner.dimensions.retain(|it| it.counter != counter);
        inner.range()
    };
    let ((write_low, write_high), (read_low, read_high)) = (first_iteration(write), first_iteration(read));
    // The read must reach back to the previous iteration's writes: a shift within one iteration is the inner loops'.
    let trails = |drift: &Poly| {
        let (zero, shift) = (Poly::default(), drift + &written.stride);
        let upwards = zero.below(&written.stride).and(&(&read_low + &shift).below(&write_high));
        upwards.or(&written.stride.below(&zero).and(&write_low.below(&(&read_high + &shift))))
    };
    trails(&Poly::default()).or(&trails(&(&(&reading.stride - &written.stride) * &written.last)))
}

fn apart(a: &Footprint, b: &Footprint) -> Poly {
    let (a, b) = (a.range(), b.range());
    a.1.at_most(&b.0).or(&b.1.at_most(&a.0))
}

/// `may_coincide` lets them be the very same elements, for a write that is also tested against itself.
fn between_arrays(write: &Footprint, other: &Footprint, may_coincide: bool) -> Poly {
    let alike = may_coincide && write.dimensions == other.dimensions && write.bytes == other.bytes;
    apart(write, other).or(&Poly::truth(alike).and(&(&write.base - &other.base).vanishes()))
}

/// One stride that either address has, and by how many steps of it the first can exceed the second.
struct Level<'a> {
    stride: &'a Poly,
    sides: [Option<&'a Dimension>; 2],
    shift: Poly,
}

impl Level<'_> {
    fn last(&self, side: usize) -> Poly {
        self.sides[side].map(|it| it.last.clone()).unwrap_or_default()
    }

    fn least(&self) -> Poly {
        -&(&self.last(1) + &self.shift)
    }

    fn most(&self) -> Poly {
        &self.last(0) - &self.shift
    }

    fn reach(&self) -> Poly {
        (-&self.least()).greater_of(&self.most())
    }

    fn is_shared_by(&self, counter: usize) -> bool {
        self.sides.iter().all(|side| side.is_some_and(|it| it.counter == counter))
    }

    /// Whether the two never have the same index here.
    fn separates(&self) -> Poly {
        let sides = [Poly::from(0).below(&self.least()), self.most().below(&0.into())];
        let is_likely = |side: &Poly| side.constant().is_some() || self.shift.constant().is_none();
        sides.into_iter().filter(is_likely).fold(0.into(), |any: Poly, side| any.or(&side))
    }
}

/// The levels from the largest down, and what they leave of the distance between the addresses.
fn levels<'a>(a: &'a Footprint, b: &'a Footprint) -> (Vec<Level<'a>>, Poly) {
    let level = |it: &'a Dimension, sides| Level { stride: &it.stride, sides, shift: Poly::default() };
    let mut levels: Vec<Level> = a.dimensions.iter().map(|it| level(it, [Some(it), None])).collect();
    for it in &b.dimensions {
        let free = levels.iter_mut().filter(|level| level.sides[1].is_none() && *level.stride == it.stride);
        match free.min_by_key(|level| level.sides[0].is_none_or(|first| first.counter != it.counter)) {
            Some(level) => level.sides[1] = Some(it),
            None => levels.push(level(it, [None, Some(it)])),
        }
    }
    levels.sort_by_key(|level| std::cmp::Reverse(level.stride.rank()));
    let mut rest = &b.base - &a.base;
    for level in &mut levels {
        (level.shift, rest) = rest.divide(level.stride);
    }
    (levels, rest)
}

/// Whether one step of this level goes further than all levels with smaller strides can make up for.
fn dominates(levels: &[Level], at: usize, slack: &Poly) -> Poly {
    let size = levels[at].stride.magnitude();
    let mut needed = slack.clone();
    for (_, other) in levels.iter().enumerate().filter(|(other, _)| *other != at) {
        let other_size = other.stride.magnitude();
        if other_size == size {
            return 0.into();
        }
        needed = &needed + &(&other_size.at_most(&size) * &(&other_size * &other.reach()));
    }
    needed.at_most(&size).or(&levels[at].reach().at_most(&0.into()))
}

/// If every level dominates, the addresses are equal only where each level's index is the same in both.
fn within_one_array(a: &Footprint, b: &Footprint, parallel: &[usize]) -> Poly {
    let (levels, rest) = levels(a, b);
    let slack = (&a.bytes - &rest).greater_of(&(&rest + &b.bytes));
    let dominant: Vec<Poly> = (0..levels.len()).map(|at| dominates(&levels, at, &slack)).collect();

    let same_iteration = Poly::all(parallel.iter().map(|&counter| {
        let Some(own) = levels.iter().find(|level| level.is_shared_by(counter)) else { return 0.into() };
        let above = levels
            .iter()
            .zip(&dominant)
            .map(|(level, dominates)| level.stride.magnitude().below(&own.stride.magnitude()).or(dominates));
        own.shift.vanishes().and(&Poly::all(above))
    }));
    let distance_is_known = rest.constant().is_some() && levels.iter().all(|level| level.shift.constant().is_some());
    if distance_is_known && !same_iteration.is_zero() {
        return same_iteration;
    }
    let other_bytes = a.bytes.at_most(&rest).or(&(&rest + &b.bytes).at_most(&0.into()));
    let never = levels.iter().fold(other_bytes, |any, level| any.or(&level.separates())).and(&Poly::all(dominant));
    let apart = Some(apart(a, b)).filter(|apart| !distance_is_known || apart.constant().is_some());
    same_iteration.or(&never).or(&apart.unwrap_or_default())
}
