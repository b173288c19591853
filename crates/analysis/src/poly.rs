//! Polynomials over 64-bit integers, for addresses and for the conditions on them. A truth value is 0 or 1.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};
use std::rc::Rc;

use heddle_ir::{Axis, Builder, Combiner, Location, Loop, Object, Op, Operand, Pure, Reduction, Stmt, Target, Type};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// An invariant, extended with its sign.
    Signed(Operand),
    Unsigned(Operand),
    /// The number of an axis's iteration, from 0.
    Counter(usize),
    Max(Rc<[Poly; 2]>),
    NotNegative(Rc<Poly>),
    Both(Rc<[Poly; 2]>),
    Either(Rc<[Poly; 2]>),
    /// Whether none of the first so many ranges overlaps another. Each is a start and an end. A parallel loop computes
    /// it, so it is only for the serial code of a `kernels` region.
    Apart(usize, Rc<[[Poly; 2]]>),
}

/// Sorted.
type Monomial = Vec<Atom>;

/// No coefficient is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Poly(BTreeMap<Monomial, i64>);

impl From<i64> for Poly {
    fn from(value: i64) -> Poly {
        Poly::from_terms([(Monomial::new(), value)])
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Poly {
        Poly::from_terms([(vec![atom], 1)])
    }
}

impl Add for &Poly {
    type Output = Poly;
    fn add(self, other: &Poly) -> Poly {
        Poly::from_terms(self.0.iter().chain(&other.0).map(|(atoms, factor)| (atoms.clone(), *factor)))
    }
}

impl Neg for &Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        self * &Poly::from(-1)
    }
}

impl Sub for &Poly {
    type Output = Poly;
    fn sub(self, other: &Poly) -> Poly {
        self + &-other
    }
}

impl Mul for &Poly {
    type Output = Poly;
    fn mul(self, other: &Poly) -> Poly {
        let products = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        Poly::from_terms(products.map(|(a, b)| {
            let mut atoms = [&a.0[..], &b.0[..]].concat();
            atoms.sort();
            (atoms, a.1.wrapping_mul(*b.1))
        }))
    }
}

impl Poly {
    fn from_terms(terms: impl IntoIterator<Item = (Monomial, i64)>) -> Poly {
        let mut sum = BTreeMap::<Monomial, i64>::new();
        for (atoms, factor) in terms {
            let total = sum.entry(atoms).or_default();
            *total = total.wrapping_add(factor);
        }
        sum.retain(|_, factor| *factor != 0);
        Poly(sum)
    }

    pub fn truth(holds: bool) -> Poly {
        Poly::from(i64::from(holds))
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    /// The terms that are not constant, and the one that is.
    pub fn split_constant(&self) -> (Poly, i64) {
        let mut rest = self.clone();
        let constant = rest.0.remove(&Monomial::new());
        (rest, constant.unwrap_or(0))
    }

    /// A lattice that has all these: its first point, and its steps with how often each may be taken.
    pub fn lattice(points: &[&Poly]) -> Option<(Poly, Vec<(Poly, i64)>)> {
        let (mut first, mut steps) = (Vec::new(), Vec::new());
        for atoms in points.iter().flat_map(|point| point.0.keys()).collect::<BTreeSet<_>>() {
            let factors = || points.iter().map(|point| point.0.get(atoms).copied().unwrap_or(0));
            let least = factors().min()?;
            let span = factors().max()?.checked_sub(least)?;
            let step = factors().fold(0, |step, factor| greatest_common_divisor(step, factor - least));
            first.push((atoms.clone(), least));
            steps.extend(span.checked_div(step).map(|count| (Poly::from_terms([(atoms.clone(), step)]), count)));
        }
        Some((Poly::from_terms(first), steps))
    }

    /// As a balanced tree, so that many conditions are neither deep to compare nor to evaluate.
    pub fn all(conditions: impl IntoIterator<Item = Poly>) -> Poly {
        let mut level = Vec::from_iter(conditions);
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| pair[0].and(&pair[pair.len() - 1])).collect();
        }
        level.pop().unwrap_or_else(|| 1.into())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn terms(&self) -> usize {
        self.0.len()
    }

    pub fn has_counter(&self) -> bool {
        self.0.keys().flatten().any(|atom| matches!(atom, Atom::Counter(_)))
    }

    /// Whether a condition holds an [`Atom::Apart`].
    pub fn needs_launch(&self) -> bool {
        self.0.keys().flatten().any(|atom| match atom {
            Atom::Both(sides) | Atom::Either(sides) => sides.iter().any(Poly::needs_launch),
            _ => matches!(atom, Atom::Apart(..)),
        })
    }

    /// Grows with the value that a stride is likely to have.
    pub fn rank(&self) -> (usize, u64) {
        self.0.iter().map(|(atoms, factor)| (atoms.len(), factor.unsigned_abs())).max().unwrap_or_default()
    }

    /// The part without counters, and each counter's factor. `None` if counters multiply each other.
    pub fn linear(&self) -> Option<(Poly, BTreeMap<usize, Poly>)> {
        let mut parts = BTreeMap::<Option<usize>, Poly>::new();
        for (atoms, &factor) in &self.0 {
            let (counters, others): (Monomial, Monomial) =
                atoms.iter().cloned().partition(|it| matches!(it, Atom::Counter(_)));
            let counter = match counters[..] {
                [] => None,
                [Atom::Counter(counter)] => Some(counter),
                _ => return None,
            };
            parts.entry(counter).or_default().0.insert(others, factor);
        }
        let base = parts.remove(&None).unwrap_or_default();
        Some((base, parts.into_iter().filter_map(|(counter, factor)| Some((counter?, factor))).collect()))
    }

    /// A quotient that leaves a simple remainder, and that remainder. Constants go to the nearest multiple.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let Some((lead, &scale)) = divisor.0.iter().max_by_key(|(atoms, _)| atoms.len()) else {
            return (Poly::default(), self.clone());
        };
        let quotient = Poly::from_terms(self.0.iter().filter_map(|(atoms, &factor)| {
            let mut rest = atoms.clone();
            for atom in lead {
                rest.remove(rest.iter().position(|it| it == atom)?);
            }
            let (whole, left) = (factor.checked_div(scale)?, factor % scale);
            let rounds_up = left.unsigned_abs() > scale.unsigned_abs() / 2;
            let nearest = whole + i64::from(rounds_up) * left.signum() * scale.signum();
            (left == 0 || atoms.is_empty()).then_some((rest, nearest))
        }));
        let remainder = self - &(&quotient * divisor);
        (quotient, remainder)
    }

    pub fn greater_of(&self, other: &Poly) -> Poly {
        match (self - other).constant() {
            Some(difference) => if difference >= 0 { self } else { other }.clone(),
            None => Atom::Max(sorted(self, other)).into(),
        }
    }

    pub fn magnitude(&self) -> Poly {
        self.greater_of(&-self)
    }

    pub fn at_most(&self, other: &Poly) -> Poly {
        let room = other - self;
        room.constant().map_or_else(|| Atom::NotNegative(Rc::new(room)).into(), |room| Poly::truth(room >= 0))
    }

    pub fn below(&self, other: &Poly) -> Poly {
        (self + &1.into()).at_most(other)
    }

    pub fn vanishes(&self) -> Poly {
        self.magnitude().at_most(&0.into())
    }

    pub fn and(&self, other: &Poly) -> Poly {
        match (self.constant(), other.constant()) {
            (Some(0), _) | (_, Some(1)) => self.clone(),
            (_, Some(0)) | (Some(1), _) => other.clone(),
            _ if self == other => self.clone(),
            _ => Atom::Both(sorted(self, other)).into(),
        }
    }

    pub fn or(&self, other: &Poly) -> Poly {
        match (self.constant(), other.constant()) {
            (Some(1), _) | (_, Some(0)) => self.clone(),
            (_, Some(1)) | (Some(0), _) => other.clone(),
            _ if self == other => self.clone(),
            _ => Atom::Either(sorted(self, other)).into(),
        }
    }
}

pub(crate) fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn sorted(a: &Poly, b: &Poly) -> Rc<[Poly; 2]> {
    Rc::new(if a <= b { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] })
}

/// Computes polynomials that have no counter, each part once.
#[derive(Default)]
pub struct Emitter(BTreeMap<Atom, Operand>);

impl Emitter {
    pub fn condition(&mut self, out: &mut Builder, poly: &Poly) -> Operand {
        let value = self.value(out, poly);
        out.binary(Pure::Ne, value, Operand::i64(0))
    }

    fn value(&mut self, out: &mut Builder, poly: &Poly) -> Operand {
        poly.0.iter().fold(Operand::i64(0), |sum, (atoms, &factor)| {
            let product = atoms.iter().fold(Operand::i64(factor), |product, atom| {
                let value = self.atom(out, atom);
                out.binary(Pure::Mul, product, value)
            });
            out.binary(Pure::Add, sum, product)
        })
    }

    fn atom(&mut self, out: &mut Builder, atom: &Atom) -> Operand {
        if let Some(&value) = self.0.get(atom) {
            return value;
        }
        let value = match atom {
            Atom::Signed(operand) => out.convert(*operand, Type::I64, true),
            Atom::Unsigned(operand) => out.convert(*operand, Type::I64, false),
            Atom::Counter(_) => unreachable!("conditions are invariant"),
            Atom::Max(sides) => {
                let (a, b) = (self.value(out, &sides[0]), self.value(out, &sides[1]));
                out.binary(Pure::Max, a, b)
            }
            Atom::NotNegative(poly) => {
                let value = self.value(out, poly);
                let holds = out.binary(Pure::Le, Operand::i64(0), value);
                out.convert(holds, Type::I64, false)
            }
            Atom::Both(sides) | Atom::Either(sides) => {
                let (a, b) = (self.condition(out, &sides[0]), self.condition(out, &sides[1]));
                let holds = out.binary(if matches!(atom, Atom::Both(_)) { Pure::And } else { Pure::Or }, a, b);
                out.convert(holds, Type::I64, false)
            }
            Atom::Apart(written, ranges) => self.apart(out, *written, ranges),
        };
        self.0.insert(atom.clone(), value);
        value
    }

    fn apart(&mut self, out: &mut Builder, written: usize, ranges: &[[Poly; 2]]) -> Operand {
        let table = Object { bytes: 16 * ranges.len() as u64, align: 8, name: String::new() };
        let table = Operand::Object(out.function.objects.push(table));
        for (at, bound) in (0..).zip(ranges.iter().flatten()) {
            let (address, value) = (out.offset(table, 8 * at), self.value(out, bound));
            out.store(address, value);
        }
        let (all, private) = (out.variable(Operand::i32(1)), out.function.new_var(Type::I32));
        let axes = [written, ranges.len()].map(|count| {
            let (var, count) = (out.function.new_var(Type::I64), Operand::i64(count as i64));
            Axis { var, first: Operand::i64(0), step: Operand::i64(16), count, exact: true }
        });
        let before = std::mem::take(&mut out.block);
        let [a, b] = axes.map(|axis| {
            let start = out.binary(Pure::Offset, table, axis.var);
            [start, out.offset(start, 8)].map(|address| out.load(Type::I64, address))
        });
        let mut holds = out.binary(Pure::Eq, axes[0].var, axes[1].var);
        for (end, start) in [(a[1], b[0]), (b[1], a[0])] {
            let is_before = out.binary(Pure::Le, end, start);
            holds = out.binary(Pure::Or, holds, is_before);
        }
        let holds = out.convert(holds, Type::I32, false);
        out.emit(&[private], Op::Pure(Pure::And), &[private.into(), holds]);
        let body = std::mem::replace(&mut out.block, before);
        let reductions = vec![Reduction::Scalar { combiner: Combiner::And, private, target: Target::Var(all) }];
        let pairs = Loop { axes: axes.into(), reductions, body, ..Loop::default() };
        out.block.push(Stmt::new(Vec::new(), Op::Loop(Box::new(pairs)), Vec::new(), Location::default()));
        out.convert(all.into(), Type::I64, false)
    }
}
