//! Proves what the low bits of a function's integers and addresses are.

use heddle_ir::{Function, Module, Op, Operand, Pure, SecondaryMap, Stmt, Type, Var, walk};

/// The widest access that the hardware has, in bytes.
pub const WIDEST: u64 = 16;

/// What a value is counted from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Zero,
    /// Zero too, for an address that is known to lie in a global.
    Global,
    /// A pointer that a kernel receives.
    Param(Var),
}

/// A value is `base + remainder`, plus a multiple of `modulus`, which divides [`WIDEST`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Residue {
    pub base: Base,
    pub modulus: u64,
    pub remainder: u64,
}

impl Residue {
    const UNKNOWN: Residue = Residue { base: Base::Zero, modulus: 1, remainder: 0 };

    /// The value is known up to multiples of any of `steps`.
    fn new(base: Base, steps: u64, value: u64) -> Residue {
        let modulus = 1 << (steps | WIDEST).trailing_zeros();
        if modulus == 1 { Residue::UNKNOWN } else { Residue { base, modulus, remainder: value % modulus } }
    }

    fn either(self, other: Residue) -> Residue {
        let steps = self.modulus | other.modulus | (self.remainder ^ other.remainder);
        if self.base == other.base { Residue::new(self.base, steps, self.remainder) } else { Residue::UNKNOWN }
    }

    fn as_number(self) -> Residue {
        if self.base == Base::Zero { self } else { Residue::UNKNOWN }
    }

    /// If the base is aligned to [`WIDEST`].
    pub fn alignment(self) -> u64 {
        1 << (self.modulus | self.remainder).trailing_zeros()
    }
}

/// What holds for all of each variable's assignments, in a function without constructs.
pub struct Residues<'a> {
    module: &'a Module,
    function: &'a Function,
    /// `None` before the first assignment is understood.
    known: SecondaryMap<Var, Option<Residue>>,
}

impl<'a> Residues<'a> {
    pub fn of(module: &'a Module, function: &'a Function) -> Residues<'a> {
        let mut residues = Residues { module, function, known: SecondaryMap::new() };
        for param in &function.params {
            let is_base = function.kernel.is_some() && function.vars[param.var].ty == Type::Ptr;
            residues.known[param.var] =
                Some(if is_base { Residue::new(Base::Param(param.var), 0, 0) } else { Residue::UNKNOWN });
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            walk(function.body.as_deref().unwrap_or_default(), &mut |stmt| {
                for &var in &stmt.results {
                    let is_tracked = !function.vars[var].ty.is_float() && function.vars[var].ty != Type::Bool;
                    let Some(new) = (if is_tracked { residues.result(stmt) } else { Some(Residue::UNKNOWN) }) else {
                        continue;
                    };
                    let joined = Some(residues.known[var].map_or(new, |old| old.either(new)));
                    changed |= std::mem::replace(&mut residues.known[var], joined) != joined;
                }
            });
        }
        residues
    }

    pub fn get(&self, operand: Operand) -> Residue {
        self.so_far(operand).unwrap_or(Residue::UNKNOWN)
    }

    fn so_far(&self, operand: Operand) -> Option<Residue> {
        Some(match operand {
            Operand::Var(var) => return self.known[var],
            Operand::Const(ty, bits) if ty.is_integer() && ty != Type::Bool => Residue::new(Base::Zero, 0, bits as u64),
            Operand::Object(id) => Residue::new(Base::Zero, self.function.objects[id].align.into(), 0),
            Operand::Global(id) => Residue::new(Base::Global, self.module.globals[id].align.into(), 0),
            _ => Residue::UNKNOWN,
        })
    }

    fn result(&self, stmt: &Stmt) -> Option<Residue> {
        use Pure::*;
        let Op::Pure(op) = stmt.op else { return Some(Residue::UNKNOWN) };
        if op == Select {
            return stmt.args[1..].iter().filter_map(|&arg| self.so_far(arg)).reduce(Residue::either);
        }
        let args = stmt.args.iter().map(|&arg| self.so_far(arg)).collect::<Option<Vec<_>>>()?;
        let product = |a: Residue, b: Residue| {
            let steps = (a.modulus * b.modulus) | (a.modulus * b.remainder) | (b.modulus * a.remainder);
            Residue::new(Base::Zero, steps, a.remainder * b.remainder)
        };
        Some(match (op, &args[..]) {
            (Move, &[a]) => a,
            (Convert | ConvertUnsigned, &[a]) => a.as_number(),
            (Offset | Add | AddExact, &[a, b]) => {
                Residue::new(a.base, a.modulus | b.modulus, a.remainder + b.remainder)
            }
            (Sub | SubExact, &[a, b]) => {
                Residue::new(Base::Zero, a.modulus | b.modulus, WIDEST + a.remainder - b.remainder)
            }
            (Mul | MulExact, &[a, b]) => product(a, b),
            (Shl, &[a, _]) if let Some(count @ 0..64) = stmt.args[1].as_int() => {
                product(a, Residue::new(Base::Zero, 0, 1 << count))
            }
            _ => Residue::UNKNOWN,
        })
    }
}
