//! Whether two iterations of a nest can touch the same memory, one of them writing.
//!
//! Nothing is assumed about subscripts staying within their bounds. Where strides, extents or addresses are known
//! only at run time, the answer is a condition on them. A condition that could hold only for a degenerate loop, as
//! for `a[i] = a[i - 1]`, counts as a dependence.

use std::collections::BTreeSet;

use crate::memory::{Memory, Mode, Reference, Root};
use crate::poly::Poly;
use crate::subscripts::{Dimension, Footprint, Use};

/// Bounds the time that a launch spends on the test.
const MOST_CONDITIONS: usize = 256;

pub struct Dependence {
    pub write: Reference,
    pub other: Reference,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The subscripts are understood, and they meet.
    None,
    Subscript,
    TooManyTests,
}

/// The condition under which iterations that differ in any of these counters are independent.
pub fn independence(memory: &Memory, uses: &[&Use], parallel: &[usize]) -> Result<Poly, Box<Dependence>> {
    let mut conditions = BTreeSet::new();
    for (at, write) in uses.iter().enumerate().filter(|(_, it)| it.reference.mode != Mode::Read) {
        let others = uses.iter().enumerate().filter(|(other, it)| *other >= at || it.reference.mode == Mode::Read);
        for (_, other) in others.filter(|(_, it)| memory.may_conflict(&write.reference, &it.reference)) {
            let found =
                |doubt| Box::new(Dependence { write: write.reference.clone(), other: other.reference.clone(), doubt });
            let (Some(a), Some(b)) = (&write.footprint, &other.footprint) else { return Err(found(Doubt::Subscript)) };
            let roots = [&write.reference.root, &other.reference.root];
            let condition = if roots[0] == roots[1] || roots.contains(&&Root::Unknown) {
                within_one_array(a, b, parallel)
            } else {
                between_arrays(a, b, write.reference.mode)
            };
            if condition.is_zero() {
                return Err(found(Doubt::None));
            }
            conditions.extend([condition, a.valid_if.clone(), b.valid_if.clone()]);
            if conditions.len() > MOST_CONDITIONS {
                return Err(found(Doubt::TooManyTests));
            }
        }
    }
    Ok(all(conditions))
}

fn all(conditions: impl IntoIterator<Item = Poly>) -> Poly {
    conditions.into_iter().fold(1.into(), |all, next| all.and(&next))
}

fn apart(a: &Footprint, b: &Footprint) -> Poly {
    let (a, b) = (a.range(), b.range());
    a.1.at_most(&b.0).or(&b.1.at_most(&a.0))
}

/// They may also be the very same elements, since a plain write is tested against itself.
fn between_arrays(write: &Footprint, other: &Footprint, mode: Mode) -> Poly {
    let alike = mode == Mode::Write && write.dimensions == other.dimensions && write.bytes == other.bytes;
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

/// If every level dominates, the addresses meet only where each level's index is the same in both.
fn within_one_array(a: &Footprint, b: &Footprint, parallel: &[usize]) -> Poly {
    let (levels, rest) = levels(a, b);
    let slack = (&a.bytes - &rest).greater_of(&(&rest + &b.bytes));
    let dominant: Vec<Poly> = (0..levels.len()).map(|at| dominates(&levels, at, &slack)).collect();

    let same_iteration = all(parallel.iter().map(|&counter| {
        let Some(own) = levels.iter().find(|level| level.is_shared_by(counter)) else { return 0.into() };
        let above = levels
            .iter()
            .zip(&dominant)
            .map(|(level, dominates)| level.stride.magnitude().below(&own.stride.magnitude()).or(dominates));
        own.shift.vanishes().and(&all(above))
    }));
    let distance_is_known = rest.constant().is_some() && levels.iter().all(|level| level.shift.constant().is_some());
    if distance_is_known && !same_iteration.is_zero() {
        return same_iteration;
    }
    let other_bytes = a.bytes.at_most(&rest).or(&(&rest + &b.bytes).at_most(&0.into()));
    let never = levels.iter().fold(other_bytes, |any, level| any.or(&level.separates())).and(&all(dominant));
    let apart = Some(apart(a, b)).filter(|apart| !distance_is_known || apart.constant().is_some());
    same_iteration.or(&never).or(&apart.unwrap_or_default())
}
