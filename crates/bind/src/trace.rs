//! Follows pointers to tables back through variables that are assigned once.

use std::collections::{BTreeMap, BTreeSet};

use heddle_import::tables::Marker;
use heddle_ir::{FuncId, Function, GlobalId, Module, Op, Operand, Pure, SecondaryMap, Stmt, Type, Var, walk};

pub type Markers = BTreeMap<FuncId, Marker>;

/// Assignments that reach each other in a circle are in dead code.
const LONGEST_CHAIN: usize = 64;

pub fn markers(module: &Module) -> Markers {
    Marker::ALL.into_iter().filter_map(|marker| Some((module.function_named(marker.name())?, marker))).collect()
}

#[derive(Clone, Copy, Default)]
enum Definition {
    #[default]
    None,
    Sum(Operand, i64),
    Marked(Marker, Operand),
    Load(Operand),
    Other,
}

pub struct Tracer<'a> {
    definitions: SecondaryMap<Var, Definition>,
    tables: &'a BTreeSet<GlobalId>,
}

impl<'a> Tracer<'a> {
    pub fn new(function: &Function, markers: &Markers, tables: &'a BTreeSet<GlobalId>) -> Tracer<'a> {
        let mut definitions = SecondaryMap::new();
        let mut define = |var: Var, definition| {
            let is_first = matches!(definitions[var], Definition::None);
            definitions[var] = if is_first { definition } else { Definition::Other };
        };
        function.params.iter().for_each(|param| define(param.var, Definition::Other));
        walk(function.stmts(), &mut |stmt| {
            stmt.results.iter().for_each(|&var| define(var, describe(function, stmt, markers)));
            stmt.bound_vars().into_iter().chain(stmt.target_vars()).for_each(|var| define(var, Definition::Other));
        });
        Tracer { definitions, tables }
    }

    /// What `value` is a constant distance from, that distance, and how the former was computed.
    fn base(&self, mut value: Operand) -> (Operand, i64, Definition) {
        let mut offset = 0i64;
        for _ in 0..LONGEST_CHAIN {
            let Operand::Var(var) = value else { break };
            match self.definitions[var] {
                Definition::Sum(from, more) => (value, offset) = (from, offset.wrapping_add(more)),
                definition => return (value, offset, definition),
            }
        }
        (value, offset, Definition::Other)
    }

    /// The place in one of the image's tables that a marker's result certainly is.
    pub fn known_table(&self, value: Operand) -> Option<(GlobalId, i64)> {
        let (mut value, mut total, mut is_translated, mut is_marked) = (value, 0, false, false);
        for _ in 0..LONGEST_CHAIN {
            let (base, offset, definition) = self.base(value);
            total += offset;
            match (base, definition) {
                (Operand::Global(id), _) if is_marked && self.tables.contains(&id) => return Some((id, total)),
                (_, Definition::Marked(marker, inner)) if marker != Marker::ToHost || is_translated => {
                    is_translated |= marker == Marker::ToDevice;
                    (value, is_marked) = (inner, true);
                }
                _ => break,
            }
        }
        None
    }

    /// The table and the place in it that `value` certainly is, as an argument of a marker.
    pub fn constant_table(&self, value: Operand) -> Option<(GlobalId, i64)> {
        match self.base(value) {
            (Operand::Global(id), offset, _) if self.tables.contains(&id) => Some((id, offset)),
            _ => None,
        }
    }

    /// If `value` was loaded from an object's table, its distance from where the object points.
    pub fn slot(&self, value: Operand) -> Option<i64> {
        let (_, 0, Definition::Load(address)) = self.base(value) else { return None };
        let (_, offset, Definition::Marked(Marker::Known, _)) = self.base(address) else { return None };
        Some(offset)
    }
}

fn describe(function: &Function, stmt: &Stmt, markers: &Markers) -> Definition {
    let is_word = |operand: Operand| matches!(function.type_of(operand), Type::I64 | Type::Ptr);
    match (&stmt.op, &stmt.args[..]) {
        (Op::Pure(Pure::Move | Pure::Convert | Pure::ConvertUnsigned), &[from])
            if is_word(from) && is_word(stmt.results[0].into()) =>
        {
            Definition::Sum(from, 0)
        }
        (Op::Pure(Pure::Offset), &[from, Operand::Const(_, bytes)]) => Definition::Sum(from, bytes as i64),
        (Op::Load(_), &[address]) => Definition::Load(address),
        (Op::Call, &[Operand::Function(callee), from]) if let Some(&marker) = markers.get(&callee) => {
            Definition::Marked(marker, from)
        }
        _ => Definition::Other,
    }
}
