//! Which memory a statement touches, and which accesses cannot meet whatever their subscripts.

use std::collections::BTreeSet;

use heddle_ir::{
    Atomic, GlobalId, GlobalKind, Location, ObjectId, Op, Operand, Pure, Reduction, SlotKind, Stmt, Target, Type, Var,
    walk,
};

use crate::Context;
use crate::calls::Effect;
use crate::facts::Facts;
use crate::guarded::unguarded;

/// Where an address comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Param(usize),
    Object(ObjectId),
    Global(GlobalId),
    /// Made by `allocate` or `malloc`.
    Fresh(Var),
    /// A pointer that lies at a fixed offset from another root's own address.
    Loaded {
        from: Box<Root>,
        offset: i64,
        restrict: bool,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// An atomic update whose old value is not used. Two of one kind may come in any order.
    Accumulate(Atomic),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// `None` for a call, which may touch whatever has escaped.
    pub address: Option<Operand>,
    /// `i64`, if it is known.
    pub bytes: Option<Operand>,
    pub root: Root,
    pub mode: Mode,
    pub class: u32,
    pub location: Location,
}

pub struct Memory<'a> {
    pub(crate) context: &'a Context<'a>,
    pub facts: &'a Facts,
    params: Vec<(Var, bool)>,
    types: Vec<Type>,
    pub object_mentions: std::collections::HashMap<ObjectId, usize>,
    /// Those whose addresses go where this analysis does not follow them.
    escaped: BTreeSet<Root>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(
        context: &'a Context,
        facts: &'a Facts,
        function: &heddle_ir::Function,
        body: &[Stmt],
    ) -> Memory<'a> {
        let params = function.params.iter().map(|param| (param.var, param.restrict)).collect();
        let types = function.vars.values().map(|variable| variable.ty).collect();
        let mut memory = Memory {
            context,
            facts,
            params,
            types,
            object_mentions: crate::facts::object_mentions(body),
            escaped: BTreeSet::new(),
        };
        walk(body, &mut |stmt| {
            let leaked: Vec<Root> = memory.leaked(stmt).iter().map(|&operand| memory.root(operand)).collect();
            memory.escaped.extend(leaked);
        });
        memory
    }

    fn type_of(&self, operand: Operand) -> Option<Type> {
        match operand {
            Operand::Var(var) => self.types.get(var.as_u32() as usize).copied(),
            Operand::Const(ty, _) => Some(ty),
            _ => Some(Type::Ptr),
        }
    }

    fn callee_name(&self, stmt: &Stmt) -> Option<&str> {
        Some(&self.context.module.functions[stmt.callee()?].name)
    }

    fn leaked(&self, stmt: &Stmt) -> Vec<Operand> {
        let followed = || stmt.results.iter().all(|&var| self.root(var.into()) != Root::Unknown);
        let mut operands = match &stmt.op {
            Op::Pure(op) if op.is_comparison() => Vec::new(),
            Op::Pure(_) if followed() => Vec::new(),
            // The pointers that it holds get out, though the address itself does not.
            Op::Load(_) if self.type_of(stmt.results[0].into()) == Some(Type::Ptr) && !followed() => stmt.args.clone(),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fill { .. } => stmt.args[1..].to_vec(),
            Op::Copy { .. } => vec![stmt.args[1]],
            Op::Loop(it) => it.axes.iter().map(|axis| axis.first).collect(),
            Op::Call if self.callee_name(stmt) == Some("free") => Vec::new(),
            _ => stmt.args.clone(),
        };
        operands.retain(|&operand| self.type_of(operand) == Some(Type::Ptr));
        operands
    }

    pub fn root(&self, address: Operand) -> Root {
        let var = match address {
            Operand::Object(object) => return Root::Object(object),
            Operand::Global(global) => return Root::Global(global),
            Operand::Var(var) => var,
            _ => return Root::Unknown,
        };
        if let Some(index) = self.params.iter().position(|param| param.0 == var) {
            return if self.facts.is_stable(address) { Root::Param(index) } else { Root::Unknown };
        }
        let Some(stmt) = self.facts.definition(address) else { return Root::Unknown };
        match stmt.op {
            Op::Pure(Pure::Move | Pure::Offset) => self.root(stmt.args[0]),
            Op::Pure(Pure::Select) if unguarded(self.facts, address).is_some() => self.root(stmt.args[1]),
            Op::Allocate => Root::Fresh(var),
            Op::Call if self.callee_name(stmt) == Some("malloc") => Root::Fresh(var),
            Op::Load(access) => match self.place(stmt.args[0]) {
                Some((from, offset)) => Root::Loaded { from: Box::new(from), offset, restrict: access.restrict },
                None => Root::Unknown,
            },
            _ => Root::Unknown,
        }
    }

    /// The root and the offset from it, if that is constant.
    pub fn place(&self, address: Operand) -> Option<(Root, i64)> {
        let (base, offset) = self.facts.base_and_offset(address);
        let is_computed = self.facts.definition(base).is_some_and(|it| matches!(it.op, Op::Pure(_)));
        Some((self.root(base), offset)).filter(|(root, _)| !is_computed && *root != Root::Unknown)
    }

    pub fn slot_kind(&self, root: &Root) -> Option<SlotKind> {
        let &Root::Param(index) = root else { return None };
        self.context.slots.get(index).map(|slot| slot.kind)
    }

    /// The accesses of the statement itself, and not of those that it holds.
    pub fn references(&self, stmt: &Stmt) -> Vec<Reference> {
        let size = |value: Operand| self.type_of(value).map(|ty| Operand::i64(ty.bytes() as i64));
        let to = |address: Operand, bytes, mode, class| {
            let root = self.root(address);
            Reference { address: Some(address), bytes, root, mode, class, location: stmt.location }
        };
        let anything = |mode| {
            vec![Reference { address: None, bytes: None, root: Root::Unknown, mode, class: 0, location: stmt.location }]
        };
        let args = &stmt.args;
        match stmt.op {
            Op::Load(access) if access.volatile => vec![to(args[0], size(stmt.results[0].into()), Mode::Write, 0)],
            Op::Load(access) if access.invariant => Vec::new(),
            Op::Load(access) => vec![to(args[0], size(stmt.results[0].into()), Mode::Read, access.class)],
            Op::Store(access) => vec![to(args[0], size(args[1]), Mode::Write, access.class)],
            Op::Copy { .. } => {
                vec![to(args[0], Some(args[2]), Mode::Write, 0), to(args[1], Some(args[2]), Mode::Read, 0)]
            }
            Op::Fill { .. } => vec![to(args[0], Some(args[2]), Mode::Write, 0)],
            Op::Atomic(Atomic::Load, _) => vec![to(args[0], size(stmt.results[0].into()), Mode::Read, 0)],
            Op::Atomic(kind, _) => {
                let ordered = matches!(kind, Atomic::Store | Atomic::Exchange | Atomic::CompareExchange);
                let mode = if ordered || self.is_used(stmt) { Mode::Write } else { Mode::Accumulate(kind) };
                vec![to(args[0], size(args[1]), mode, 0)]
            }
            Op::Call => match self.context.effects.of_call(stmt) {
                Effect::None => Vec::new(),
                Effect::Reads => anything(Mode::Read),
                Effect::Writes => anything(Mode::Write),
            },
            Op::Fence | Op::Barrier | Op::Machine(_) => anything(Mode::Write),
            _ => (stmt.reductions().iter())
                .filter_map(|reduction| match *reduction {
                    Reduction::Scalar { private, target: Target::Memory(address), .. } => {
                        Some(to(address, size(private.into()), Mode::Write, 0))
                    }
                    Reduction::Array { target, .. } => Some(to(target, None, Mode::Write, 0)),
                    _ => None,
                })
                .collect(),
        }
    }

    fn is_used(&self, stmt: &Stmt) -> bool {
        stmt.results.iter().any(|&var| self.facts.is_read(var))
    }

    pub fn references_in(&self, stmts: &[Stmt]) -> Vec<Reference> {
        let mut references = Vec::new();
        walk(stmts, &mut |stmt| references.extend(self.references(stmt)));
        references
    }

    pub fn writes_in(&self, stmts: &[Stmt]) -> Vec<Reference> {
        let mut references = self.references_in(stmts);
        references.retain(|reference| reference.mode != Mode::Read);
        references
    }

    /// Whether the statement may touch what one of the references writes, or write what one reads.
    pub fn conflicts(&self, stmt: &Stmt, others: &[Reference]) -> bool {
        self.references(stmt).iter().any(|mine| others.iter().any(|other| self.may_conflict(mine, other)))
    }

    pub fn may_conflict(&self, a: &Reference, b: &Reference) -> bool {
        (a.mode != b.mode || a.mode == Mode::Write) && self.may_overlap(a, b)
    }

    pub fn may_overlap(&self, a: &Reference, b: &Reference) -> bool {
        if a.class != b.class && a.class != 0 && b.class != 0 {
            return false;
        }
        if a.root != b.root {
            return !self.excludes(&a.root, &b.root) && !self.excludes(&b.root, &a.root);
        }
        let extent = |it: &Reference| {
            let (base, offset) = self.facts.base_and_offset(it.address?);
            let start = i128::from(offset);
            let is_fixed = matches!(self.root(base), Root::Param(_) | Root::Object(_) | Root::Global(_))
                && self.facts.definition(base).is_none();
            is_fixed.then_some((base, start, start + it.bytes?.as_int()?))
        };
        match (extent(a), extent(b)) {
            (Some(a), Some(b)) if a.0 == b.0 => a.1 < b.2 && b.1 < a.2,
            _ => true,
        }
    }

    /// Whether `root`'s memory is never reached from `other`, a different root.
    fn excludes(&self, root: &Root, other: &Root) -> bool {
        if let Root::Global(global) = root {
            return matches!(other, Root::Global(_))
                || self.context.module.globals[*global].kind == GlobalKind::Constant;
        }
        let is_variable = |root: &Root| matches!(*root, Root::Param(at) if self.context.slots.get(at).is_some_and(|it| it.is_variable));
        if is_variable(root) && is_variable(other) {
            return true;
        }
        let derives = match (root, other) {
            (Root::Loaded { from, offset, .. }, Root::Loaded { from: from_too, offset: offset_too, .. }) => {
                from == from_too && offset == offset_too
            }
            _ => false,
        };
        let is_exclusive = match root {
            &Root::Param(index) => self.params[index].1 || self.slot_kind(root) == Some(SlotKind::Private),
            Root::Loaded { restrict, .. } => *restrict,
            Root::Unknown => false,
            _ => true,
        };
        // A pointer that the runtime filled in changes only by an assignment to that very variable.
        if self.slot_kind(root) == Some(SlotKind::Pointer) && !self.escaped.contains(root) && !self.is_descriptor(root)
        {
            return true;
        }
        let is_arbitrary = matches!(other, Root::Unknown | Root::Loaded { restrict: false, .. });
        is_exclusive && !derives && !(is_arbitrary && self.has_escaped(root))
    }

    fn is_descriptor(&self, root: &Root) -> bool {
        matches!(*root, Root::Param(index) if self.context.slots[index].bytes > Type::Ptr.bytes())
    }

    fn has_escaped(&self, root: &Root) -> bool {
        match root {
            Root::Global(_) => true,
            Root::Loaded { from, .. } => self.escaped.contains(root) || self.has_escaped(from),
            _ => self.escaped.contains(root),
        }
    }

    /// For an access that is harmless wherever it is made, unless a pointer is null: that pointer, if it can be.
    pub fn is_speculable(&self, address: Operand, bytes: u64) -> Option<Option<Operand>> {
        let (root, offset) = self.place(address)?;
        let end = u64::try_from(offset).ok()? + bytes;
        let base = self.facts.base_and_offset(address).0;
        let slots = self.context.slots;
        let is_pointer = |index: usize| slots.get(index).is_some_and(|slot| slot.kind == SlotKind::Pointer);
        match root {
            Root::Global(global) if end <= self.context.module.globals[global].bytes => Some(None),
            Root::Param(index) if is_pointer(index) && end <= slots[index].bytes.max(8) => Some(None),
            // Data that may be absent is followed by a pointer to it.
            Root::Param(index) if end <= slots.get(index)?.bytes => Some(is_pointer(index + 1).then_some(base)),
            Root::Loaded { from, offset: 0, .. } => {
                let Root::Param(index) = *from else { return None };
                // It points to the descriptor, if the variable has one, or else to the data just before.
                let mut earlier = slots.get(..index).filter(|_| is_pointer(index))?.iter().rev();
                let pointee = earlier.find(|slot| slot.kind != SlotKind::Pointer || slot.bytes > 8)?;
                let whole = offset == 0 && end == pointee.bytes;
                (whole || (pointee.kind == SlotKind::Pointer && end <= pointee.bytes)).then_some(Some(base))
            }
            _ => None,
        }
    }

    /// The programmer's name for what is accessed.
    pub fn name(&self, function: &heddle_ir::Function, root: &Root) -> Option<String> {
        let name = match root {
            &Root::Param(index) => match self.context.slots.get(index) {
                Some(slot) => &slot.name,
                None => &function.vars[self.params[index].0].name,
            },
            Root::Object(object) => &function.objects[*object].name,
            Root::Global(global) => &self.context.module.globals[*global].name,
            Root::Loaded { from, .. } => return self.name(function, from),
            Root::Fresh(_) | Root::Unknown => return None,
        };
        Some(name.clone()).filter(|name| !name.is_empty())
    }
}
