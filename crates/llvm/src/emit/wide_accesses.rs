//! Gives a kernel a second body for arrays that are aligned to 16 bytes, as nearly all are, where that lets LLVM join
//! neighbouring loads or stores: the parts of a complex number, the fields of a structure.
//!
//! The choice depends on parameters alone, so all threads take the same body.

use std::collections::BTreeSet;

use heddle_ir::{Access, Builder, Function, Label, Op, Operand, Pure, SecondaryMap, Stmt, Type, Var};

const WIDEST: u64 = 16;
/// In statements. A second copy of more would cost too much time in LLVM and the driver.
const LARGEST_BODY: usize = 1500;

/// A value is `base + remainder`, plus a multiple of `modulus`, which divides [`WIDEST`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Residue {
    base: Option<Var>,
    modulus: u64,
    remainder: u64,
}

impl Residue {
    const UNKNOWN: Residue = Residue { base: None, modulus: 1, remainder: 0 };

    /// The value is known up to multiples of any of `steps`.
    fn new(base: Option<Var>, steps: u64, value: u64) -> Residue {
        let modulus = 1 << (steps | WIDEST).trailing_zeros();
        if modulus == 1 { Residue::UNKNOWN } else { Residue { base, modulus, remainder: value % modulus } }
    }

    fn either(self, other: Residue) -> Residue {
        let steps = self.modulus | other.modulus | (self.remainder ^ other.remainder);
        if self.base == other.base { Residue::new(self.base, steps, self.remainder) } else { Residue::UNKNOWN }
    }

    fn as_number(self) -> Residue {
        if self.base.is_none() { self } else { Residue::UNKNOWN }
    }

    /// If the base is aligned to [`WIDEST`].
    fn alignment(self) -> u64 {
        1 << (self.modulus | self.remainder).trailing_zeros()
    }
}

/// What holds for all of a variable's assignments; `None` before the first is understood.
struct Residues(SecondaryMap<Var, Option<Residue>>);

impl Residues {
    fn of(kernel: &Function, body: &[Stmt]) -> Residues {
        let mut residues = Residues(SecondaryMap::new());
        for param in &kernel.params {
            let is_pointer = kernel.vars[param.var].ty == Type::Ptr;
            residues.0[param.var] =
                Some(if is_pointer { Residue::new(Some(param.var), 0, 0) } else { Residue::UNKNOWN });
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for stmt in body {
                for &var in &stmt.results {
                    let is_tracked = !kernel.vars[var].ty.is_float() && kernel.vars[var].ty != Type::Bool;
                    let Some(new) = (if is_tracked { residues.result(stmt) } else { Some(Residue::UNKNOWN) }) else {
                        continue;
                    };
                    let joined = Some(residues.0[var].map_or(new, |old| old.either(new)));
                    changed |= std::mem::replace(&mut residues.0[var], joined) != joined;
                }
            }
        }
        residues
    }

    fn get(&self, operand: Operand) -> Option<Residue> {
        match operand {
            Operand::Var(var) => self.0[var],
            Operand::Const(ty, bits) if ty.is_integer() => Some(Residue::new(None, 0, bits as u64)),
            _ => Some(Residue::UNKNOWN),
        }
    }

    fn result(&self, stmt: &Stmt) -> Option<Residue> {
        use Pure::*;
        let Op::Pure(op) = stmt.op else { return Some(Residue::UNKNOWN) };
        if op == Select {
            return stmt.args[1..].iter().filter_map(|&arg| self.get(arg)).reduce(Residue::either);
        }
        let args = stmt.args.iter().map(|&arg| self.get(arg)).collect::<Option<Vec<_>>>()?;
        let product = |a: Residue, b: Residue| {
            let steps = (a.modulus * b.modulus) | (a.modulus * b.remainder) | (b.modulus * a.remainder);
            Residue::new(None, steps, a.remainder * b.remainder)
        };
        Some(match (op, &args[..]) {
            (Move, &[a]) => a,
            (Convert | ConvertUnsigned, &[a]) => a.as_number(),
            (Offset | Add | AddExact, &[a, b]) => {
                Residue::new(a.base, a.modulus | b.modulus, a.remainder + b.remainder)
            }
            (Sub | SubExact, &[a, b]) => Residue::new(None, a.modulus | b.modulus, WIDEST + a.remainder - b.remainder),
            (Mul | MulExact, &[a, b]) => product(a, b),
            (Shl, &[a, _]) if let Some(count @ 0..64) = stmt.args[1].as_int() => {
                product(a, Residue::new(None, 0, 1 << count))
            }
            _ => Residue::UNKNOWN,
        })
    }

    /// The access, its size, and what is known of its address.
    fn access(&self, kernel: &Function, stmt: &Stmt) -> Option<(Access, u64, Residue)> {
        let (access, value) = match stmt.op {
            Op::Load(access) => (access, Operand::Var(*stmt.results.first()?)),
            Op::Store(access) => (access, stmt.args[1]),
            _ => return None,
        };
        Some((access, kernel.type_of(value).bytes(), self.get(stmt.args[0]).filter(|_| !access.volatile)?))
    }
}

/// The parameters through which one basic block reaches both halves of what could be one access.
fn worth_aligning(kernel: &Function, body: &[Stmt], residues: &Residues) -> BTreeSet<Var> {
    let mut bases = BTreeSet::new();
    for block in body.split(|stmt| matches!(stmt.op, Op::Label(_))) {
        let mut halves = BTreeSet::new();
        for stmt in block {
            let Some((access, bytes, address)) = residues.access(kernel, stmt) else { continue };
            if let Some(base) =
                address.base.filter(|_| address.modulus >= 2 * bytes && u64::from(access.align) < WIDEST)
            {
                let (is_load, offset) = (matches!(stmt.op, Op::Load(_)), address.remainder % (2 * bytes));
                halves.insert((base, is_load, bytes, offset));
                if halves.contains(&(base, is_load, bytes, offset ^ bytes)) {
                    bases.insert(base);
                }
            }
        }
    }
    bases
}

/// Also gives the labels at which that body starts and ends. Nothing may move across them, or LLVM would merge the
/// two bodies again.
pub fn with_aligned_body(function: &Function) -> Option<(Function, Vec<Label>)> {
    let body = function.body.as_deref().filter(|body| function.kernel.is_some() && body.len() <= LARGEST_BODY)?;
    let residues = Residues::of(function, body);
    let bases = worth_aligning(function, body, &residues);
    if bases.is_empty() {
        return None;
    }
    let mut kernel = Function { labels: 2 * function.labels, ..function.clone() };
    let mut out = Builder::new(&mut kernel);
    let low_bits = bases.iter().fold(Operand::i64(0), |all, &base| {
        let bits = out.convert(base.into(), Type::I64, false);
        out.binary(Pure::Or, all, bits)
    });
    let low_bits = out.binary(Pure::And, low_bits, Operand::i64(WIDEST as i64 - 1));
    let is_aligned = out.binary(Pure::Eq, low_bits, Operand::i64(0));
    let [aligned, end, general] = [(); 3].map(|()| out.function.new_label());
    out.emit(&[], Op::Branch(aligned, general), &[is_aligned]);

    out.emit(&[], Op::Label(aligned), &[]);
    let renumber = |label: &mut Label| *label = Label::from_u32(label.as_u32() + function.labels);
    for mut stmt in body.iter().cloned() {
        let address = residues.access(function, &stmt).map(|(.., address)| address);
        let alignment =
            address.filter(|it| it.base.is_some_and(|base| bases.contains(&base))).map_or(1, Residue::alignment);
        match &mut stmt.op {
            Op::Load(access) | Op::Store(access) => access.align = access.align.max(alignment as u32),
            Op::Label(label) => renumber(label),
            Op::Return => stmt.op = Op::Jump(end),
            _ => stmt.targets_mut().into_iter().for_each(renumber),
        }
        out.block.push(stmt);
    }
    out.emit(&[], Op::Label(end), &[]);
    out.emit(&[], Op::Return, &[]);
    out.emit(&[], Op::Label(general), &[]);
    kernel.body = Some([&out.block, body].concat());
    Some((kernel, vec![aligned, end]))
}
