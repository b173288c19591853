//! Whether code uses only one column of an array that it allocates, as in `work(i, :, :)` for one `i`.
//!
//! Weather and climate models call their routines so, with arrays that have room for a whole block of columns. The
//! proof needs nothing of the other subscripts: they are multiples of the first extent.

use std::collections::{BTreeSet, HashMap};

use heddle_ir::{Axis, FuncId, Function, Op, Operand, Pure, Stmt, Type, Var, walk};

use crate::definitions::{Definitions, MAX_DEPTH, NULL};
use crate::estimate::Estimate;
use crate::poly::greatest_common_divisor;

/// How many definitions a comparison looks through. Each may double the work.
const COMPARED_DEPTH: usize = 6;

/// `factor × index + constant`, and some multiple of `multiple × extent`.
#[derive(Clone, Copy, Default, PartialEq)]
struct Residue {
    index: Option<Operand>,
    factor: i64,
    constant: i64,
    multiple: i64,
}

impl Residue {
    fn plus(self, other: Residue) -> Option<Residue> {
        self.index.zip(other.index).is_none_or(|(a, b)| a == b).then_some(Residue {
            index: self.index.or(other.index),
            factor: self.factor.checked_add(other.factor)?,
            constant: self.constant.checked_add(other.constant)?,
            multiple: greatest_common_divisor(self.multiple, other.multiple),
        })
    }

    fn times(self, scale: i64) -> Option<Residue> {
        let (factor, constant) = (self.factor.checked_mul(scale)?, self.constant.checked_mul(scale)?);
        Some(Residue { factor, constant, multiple: self.multiple.checked_mul(scale)?.checked_abs()?, ..self })
    }

    /// What holds of a choice between the two.
    fn either(self, other: Residue) -> Option<Residue> {
        let multiple = greatest_common_divisor(self.multiple, other.multiple);
        Some(Residue { multiple, ..self }).filter(|it| *it == Residue { multiple, ..other })
    }

    fn is_multiple(&self) -> bool {
        self.factor == 0 && self.constant == 0
    }
}

/// A block of the heap, and how a function uses it.
pub struct Array<'a> {
    definitions: &'a Definitions,
    function: &'a Function,
    block: Var,
    /// Addresses, each with the bytes that are reached.
    accesses: Vec<(Operand, i64)>,
}

impl<'a> Array<'a> {
    /// `None` unless the block is only loaded from, stored to and freed.
    pub fn of(definitions: &'a Definitions, function: &'a Function, block: Var, free: FuncId) -> Option<Array<'a>> {
        let leads_in = |operand: &Operand| {
            let base = |it: &Operand| {
                let stmt = definitions.definition(*it)?;
                matches!(stmt.op, Op::Pure(Pure::Move | Pure::Offset)).then(|| stmt.args[0])
            };
            std::iter::successors(Some(*operand), base).any(|it| it == block.into())
        };
        let (mut accesses, mut is_followed) = (Vec::new(), definitions.is_single_assignment(block));
        walk(function.stmts(), &mut |stmt| {
            let bytes = |value: Operand| function.type_of(value).bytes() as i64;
            match stmt.op {
                _ if !stmt.operands().into_iter().any(leads_in) => {}
                Op::Load(_) => accesses.push((stmt.args[0], bytes(stmt.results[0].into()))),
                Op::Store(_) if !leads_in(&stmt.args[1]) => accesses.push((stmt.args[0], bytes(stmt.args[1]))),
                Op::Pure(Pure::Move | Pure::Offset) => is_followed &= definitions.is_single_assignment(stmt.results[0]),
                Op::Pure(Pure::Eq | Pure::Ne) => is_followed &= stmt.args == [block.into(), NULL],
                _ => is_followed &= stmt.args == [Operand::Function(free), block.into()],
            }
        });
        is_followed.then_some(Array { definitions, function, block, accesses })
    }

    /// Whether the loop's iterations would reach different bytes if they all had the same block. `extent` must be the
    /// same in all of them.
    pub fn has_column_for_each(&self, axis: &Axis, extent: Operand) -> bool {
        (axis.exact && axis.step.as_int() == Some(1) && self.definitions.assignments(axis.var) == 0)
            && self.is_at_most(axis.count, extent, COMPARED_DEPTH)
            && self.is_one_column(extent, &|it| (it == axis.var.into()).then_some(it))
    }

    /// Whether an argument of the function picks the column.
    pub fn column_is_passed(&self, extent: Operand) -> Estimate<bool> {
        let argument = |operand: Operand| {
            let load = self.definitions.definition(operand).filter(|it| matches!(it.op, Op::Load(_)));
            let passed = load.map_or(operand, |it| it.args[0]);
            let is_param = self.function.params.iter().any(|it| passed == it.var.into());
            (is_param && self.function.type_of(operand) != Type::Ptr).then_some(passed)
        };
        Estimate(self.is_one_column(extent, &argument))
    }

    fn is_one_column(&self, extent: Operand, index: &dyn Fn(Operand) -> Option<Operand>) -> bool {
        let mut residues = Residues { array: self, extent, index, known: HashMap::new() };
        let reached = |&(address, bytes): &(Operand, i64)| Some((residues.of(address, MAX_DEPTH)?, bytes));
        let Some(all) = self.accesses.iter().map(reached).collect::<Option<Vec<_>>>() else { return false };
        let Some((lowest, _)) = all.iter().min_by_key(|(it, _)| it.constant) else { return false };
        all.iter().all(|(it, bytes)| {
            (it.index, it.factor) == (lowest.index, lowest.factor)
                && it.constant.saturating_sub(lowest.constant).saturating_add(*bytes) <= it.factor
                && it.multiple % it.factor == 0
        })
    }

    /// The value that a signed conversion widens.
    fn widened(&self, stmt: &Stmt) -> Option<Operand> {
        let [from, to] = [*stmt.args.first()?, stmt.results[0].into()].map(|it| self.function.type_of(it));
        (stmt.op == Op::Pure(Pure::Convert) && from == Type::I32 && to == Type::I64).then_some(stmt.args[0])
    }

    fn is_at_most(&self, a: Operand, b: Operand, depth: usize) -> bool {
        let settled = |it: Operand| {
            let stmt = self.definitions.definition(it).filter(|_| depth > 0)?;
            stmt.args.iter().all(|&arg| self.definitions.is_stable(arg)).then_some(stmt)
        };
        let holds = |a: Operand, b: Operand| self.is_at_most(a, b, depth - 1);
        let by_first = |stmt: &Stmt| match (&stmt.op, &stmt.args[..]) {
            (Op::Pure(Pure::Min), &[x, y]) => holds(x, b) || holds(y, b),
            (Op::Pure(Pure::Max), &[x, y]) => holds(x, b) && holds(y, b),
            (Op::Pure(Pure::Select), _) => {
                self.last_index(stmt).is_some_and(|it| holds(it, b) && holds(stmt.args[2], b))
            }
            _ => self.widened(stmt).is_some_and(|x| holds(x, b)),
        };
        let by_second = |stmt: &Stmt| match (&stmt.op, &stmt.args[..]) {
            (Op::Pure(Pure::Max), &[x, y]) => holds(a, x) || holds(a, y),
            _ => self.widened(stmt).is_some_and(|x| holds(a, x)),
        };
        a.as_int().zip(b.as_int()).map_or(a == b, |(a, b)| a <= b)
            || settled(a).is_some_and(by_first)
            || settled(b).is_some_and(by_second)
    }

    /// For the two forms of a trip count from 1 to `n`, which select it if `n` is positive: that `n`.
    fn last_index(&self, select: &Stmt) -> Option<Operand> {
        let first_of = |op: Pure, value: Operand, second: Option<i128>| {
            let stmt = self.definitions.definition(value).filter(|it| it.op == Op::Pure(op))?;
            (stmt.args.get(1).map(|it| it.as_int()) == second.map(Some)).then_some(stmt.args[0])
        };
        let test = self.definitions.definition(select.args[0])?;
        let counted = match (&test.op, test.args[0].as_int()?) {
            (Op::Pure(Pure::Lt), 0) => first_of(Pure::ConvertUnsigned, select.args[1], None)?,
            (Op::Pure(Pure::Le), 1) => {
                let distance = first_of(Pure::ConvertUnsigned, first_of(Pure::Add, select.args[1], Some(1))?, None)?;
                first_of(Pure::Sub, distance, Some(1))?
            }
            _ => return None,
        };
        (counted == test.args[1] && self.definitions.is_stable(counted)).then_some(counted)
    }
}

struct Residues<'a> {
    array: &'a Array<'a>,
    extent: Operand,
    /// What an operand stands for, if it may be the column's index.
    index: &'a dyn Fn(Operand) -> Option<Operand>,
    known: HashMap<Operand, Option<Residue>>,
}

impl Residues<'_> {
    fn of(&mut self, operand: Operand, depth: usize) -> Option<Residue> {
        let zero = Residue::default();
        if operand == self.array.block.into() {
            return Some(zero);
        } else if operand == self.extent {
            return Some(Residue { multiple: 1, ..zero });
        } else if let Some(constant) = operand.as_int() {
            return Some(Residue { constant: constant.try_into().ok()?, ..zero });
        } else if let index @ Some(_) = (self.index)(operand) {
            return Some(Residue { index, factor: 1, ..zero });
        }
        if !self.known.contains_key(&operand) {
            let stmt = self.array.definitions.definition(operand).filter(|_| depth > 0);
            let residue = stmt.and_then(|stmt| self.of_result(stmt, depth - 1));
            self.known.insert(operand, residue);
        }
        self.known[&operand]
    }

    /// Only arithmetic that cannot wrap keeps a residue.
    fn of_result(&mut self, stmt: &Stmt, depth: usize) -> Option<Residue> {
        let Op::Pure(op) = stmt.op else { return None };
        let widened = self.array.widened(stmt);
        let mut of = |at: usize| self.of(stmt.args[at], depth);
        match op {
            Pure::Move => of(0),
            Pure::Convert if widened.is_some() => of(0),
            Pure::Not => of(0)?.times(-1)?.plus(Residue { constant: -1, ..Residue::default() }),
            Pure::AddExact | Pure::Offset => of(0)?.plus(of(1)?),
            Pure::SubExact => of(0)?.plus(of(1)?.times(-1)?),
            Pure::Min | Pure::Max => of(0)?.either(of(1)?),
            Pure::MulExact => match stmt.args.iter().position(|it| it.as_int().is_some()) {
                Some(at) => of(1 - at)?.times(stmt.args[at].as_int()?.try_into().ok()?),
                None => [of(0), of(1)].into_iter().flatten().find(Residue::is_multiple),
            },
            _ => None,
        }
    }
}

/// The factors of a size that are known only at run time and multiply each other. An array of one dimension has none.
pub fn extents(definitions: &Definitions, bytes: Operand) -> BTreeSet<Operand> {
    let (mut pending, mut seen, mut extents) = (vec![bytes], BTreeSet::new(), BTreeSet::new());
    while let Some(operand) = pending.pop() {
        let Some(stmt) = definitions.single(operand).filter(|_| seen.insert(operand)) else { continue };
        let is_product = matches!(stmt.op, Op::Pure(Pure::Mul | Pure::MulExact));
        if is_product && stmt.args.iter().all(|arg| arg.as_int().is_none()) {
            extents.extend(&stmt.args);
        }
        pending.extend(&stmt.args);
    }
    extents
}
