//! Where a function's pointers come from, and what may be written through each.
//!
//! Ignores the order of statements. A pointer that is stored, turned into an integer or mixed with one of
//! another origin escapes: from then on any write through a pointer of unknown origin may hit its memory.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{
    Atomic, FuncId, Function, GlobalId, Machine, ObjectId, Op, Operand, Pure, Reduction, SecondaryMap, Stmt, Target,
    Type, Var, walk,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Param(Var),
    Object(ObjectId),
    Global(GlobalId),
    /// Stack memory of this call.
    Fresh,
    Unknown,
}

/// The type-based classes of some writes; 0 may be anything.
type Classes = BTreeSet<u32>;

/// A function's writes as its callers see them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    through_params: BTreeMap<usize, Classes>,
    elsewhere: BTreeMap<Root, Classes>,
    escaping_params: BTreeSet<usize>,
    /// Volatile or atomic reads, fences and the like.
    unrepeatable: bool,
}

impl Effects {
    pub fn is_observable(&self) -> bool {
        self.unrepeatable || !self.through_params.is_empty() || !self.elsewhere.is_empty()
    }
}

#[derive(Default)]
pub struct Pointers {
    roots: SecondaryMap<Var, Option<Root>>,
    writes: BTreeMap<Root, Classes>,
    escaped: BTreeSet<Root>,
    /// Targets of the scalar reductions of `teams`, which are written after all else has run.
    results: BTreeSet<Root>,
    unrepeatable: bool,
}

impl Pointers {
    pub fn of(function: &Function, callees: &SecondaryMap<FuncId, Effects>) -> Pointers {
        Pointers::within(function, function.body.as_deref().unwrap_or_default(), callees)
    }

    /// Counts only the writes and escapes in a part of the function.
    pub fn within(function: &Function, part: &[Stmt], callees: &SecondaryMap<FuncId, Effects>) -> Pointers {
        let mut pointers = Pointers::default();
        for param in &function.params {
            pointers.roots[param.var] = Some(Root::Param(param.var));
        }
        let Some(body) = &function.body else {
            // libdevice returns some values through pointers.
            let outputs = function.params.iter().filter(|param| function.vars[param.var].ty == Type::Ptr);
            outputs.for_each(|param| pointers.write(param.var.into(), 0));
            return pointers;
        };
        let mut changed = true;
        while changed {
            changed = false;
            walk(body, &mut |stmt| changed |= pointers.propagate(function, stmt));
        }
        walk(part, &mut |stmt| pointers.note_uses(function, stmt, callees));
        pointers
    }

    pub fn root(&self, pointer: Operand) -> Root {
        self.known_root(pointer).unwrap_or(Root::Unknown)
    }

    /// `None` for a null pointer, and for a variable that holds nothing else.
    fn known_root(&self, pointer: Operand) -> Option<Root> {
        match pointer {
            Operand::Var(var) => self.roots[var],
            Operand::Object(object) => Some(Root::Object(object)),
            Operand::Global(global) => Some(Root::Global(global)),
            Operand::Const(_, 0) => None,
            Operand::Const(..) | Operand::Function(_) => Some(Root::Unknown),
        }
    }

    fn flow(&mut self, var: Var, root: Option<Root>) -> bool {
        let (old, Some(root)) = (self.roots[var], root) else { return false };
        let joined = if old.is_none_or(|old| old == root) { root } else { Root::Unknown };
        if joined == Root::Unknown {
            self.escaped.extend(old.into_iter().chain([root]));
        }
        self.roots[var] = Some(joined);
        old != Some(joined)
    }

    fn propagate(&mut self, function: &Function, stmt: &Stmt) -> bool {
        let mut flows = Vec::new();
        for &result in stmt.results.iter().filter(|var| function.vars[**var].ty == Type::Ptr) {
            match sources(stmt) {
                Some(sources) => flows.extend(sources.iter().map(|source| (result, self.known_root(*source)))),
                None if stmt.op == Op::Allocate => flows.push((result, Some(Root::Fresh))),
                None => flows.push((result, Some(Root::Unknown))),
            }
        }
        if let Op::Loop(it) = &stmt.op {
            let pointers = it.axes.iter().filter(|axis| function.vars[axis.var].ty == Type::Ptr);
            flows.extend(pointers.map(|axis| (axis.var, self.known_root(axis.first))));
        }
        for reduction in stmt.reductions() {
            if let Reduction::Array { private, .. } = reduction {
                flows.push((*private, Some(Root::Fresh)));
            }
        }
        flows.into_iter().fold(false, |changed, (var, root)| self.flow(var, root) | changed)
    }

    fn write(&mut self, address: Operand, class: u32) {
        self.writes.entry(self.root(address)).or_default().insert(class);
    }

    fn note_uses(&mut self, function: &Function, stmt: &Stmt, callees: &SecondaryMap<FuncId, Effects>) {
        let mut escaping: &[Operand] = &[];
        match &stmt.op {
            Op::Pure(op) if op.is_comparison() || sources(stmt).is_some() => {}
            Op::Pure(_) | Op::Return => escaping = &stmt.args,
            Op::Load(access) => self.unrepeatable |= access.volatile,
            Op::Store(access) => {
                self.write(stmt.args[0], access.class);
                escaping = &stmt.args[1..];
            }
            Op::Copy { .. } | Op::Fill { .. } => self.write(stmt.args[0], 0),
            Op::Atomic(op, _) => {
                self.unrepeatable = true;
                if *op != Atomic::Load {
                    self.write(stmt.args[0], 0);
                }
                escaping = &stmt.args[1..];
            }
            Op::Fence | Op::Barrier | Op::Machine(Machine::Clock | Machine::FenceSystem) => self.unrepeatable = true,
            Op::Call => self.note_call(stmt, &callees[stmt.callee().expect("calls through pointers are gone")]),
            _ => {}
        }
        for &operand in escaping.iter().filter(|operand| function.type_of(**operand) == Type::Ptr) {
            self.escaped.extend(self.known_root(operand));
        }
        for reduction in stmt.reductions() {
            match (reduction, &stmt.op) {
                (Reduction::Scalar { target: Target::Memory(address), .. }, Op::Teams(_)) => {
                    self.results.insert(self.root(*address));
                }
                (Reduction::Scalar { target: Target::Memory(target), .. } | Reduction::Array { target, .. }, _) => {
                    self.write(*target, 0);
                }
                _ => {}
            }
        }
    }

    fn note_call(&mut self, call: &Stmt, callee: &Effects) {
        let args = &call.args[1..];
        self.unrepeatable |= callee.unrepeatable;
        for (&index, classes) in &callee.through_params {
            classes.iter().for_each(|class| self.write(args[index], *class));
        }
        for (root, classes) in &callee.elsewhere {
            self.writes.entry(*root).or_default().extend(classes);
        }
        for &index in &callee.escaping_params {
            self.escaped.extend(self.known_root(args[index]));
        }
    }

    pub fn summary(&self, function: &Function) -> Effects {
        let mut effects = Effects { unrepeatable: self.unrepeatable, ..Effects::default() };
        for (index, param) in function.params.iter().enumerate() {
            if let Some(classes) = self.writes.get(&Root::Param(param.var)) {
                effects.through_params.insert(index, classes.clone());
            }
            if self.escaped.contains(&Root::Param(param.var)) {
                effects.escaping_params.insert(index);
            }
        }
        let outside = self.writes.iter().filter(|(root, _)| matches!(root, Root::Global(_) | Root::Unknown));
        effects.elsewhere.extend(outside.map(|(root, classes)| (*root, classes.clone())));
        effects
    }

    /// Whether pointers of this origin are only read through, and not kept.
    pub fn is_only_read(&self, root: Root) -> bool {
        !self.writes.contains_key(&root) && !self.escaped.contains(&root) && !self.results.contains(&root)
    }

    pub fn is_a_result(&self, root: Root) -> bool {
        self.results.contains(&root)
    }

    /// Whether only the reductions of `teams` write through pointers of this origin.
    pub fn is_only_a_result(&self, root: Root) -> bool {
        matches!(root, Root::Param(_)) && !self.writes.contains_key(&root) && !self.escaped.contains(&root)
    }

    pub fn has_escaped(&self, root: Root) -> bool {
        self.escaped.contains(&root)
    }

    pub fn writes_globals(&self) -> bool {
        self.writes.keys().any(|root| matches!(root, Root::Global(_)))
    }

    /// Whether a write may hit what a load of this origin and class reads. `restricted` tells the parameters
    /// whose memory nothing else reaches.
    pub fn may_change(&self, read: Root, class: u32, restricted: impl Fn(Var) -> bool) -> bool {
        let is_apart = |root: Root| match root {
            Root::Param(var) => restricted(var),
            Root::Object(_) | Root::Fresh => true,
            Root::Global(_) | Root::Unknown => false,
        };
        let may_overlap = |written: Root| match (read, written) {
            _ if read == written => true,
            (Root::Global(_), Root::Global(_)) => false,
            (Root::Unknown, other) | (other, Root::Unknown) => !is_apart(other) || self.escaped.contains(&other),
            _ => !is_apart(read) && !is_apart(written),
        };
        self.writes.iter().any(|(written, classes)| {
            may_overlap(*written) && (class == 0 || classes.contains(&0) || classes.contains(&class))
        })
    }
}

/// The pointers that a statement's result is derived from.
fn sources(stmt: &Stmt) -> Option<&[Operand]> {
    match stmt.op {
        Op::Pure(Pure::Move | Pure::Offset) | Op::Machine(Machine::AssumeGlobal) => Some(&stmt.args[..1]),
        Op::Pure(Pure::Select) => Some(&stmt.args[1..]),
        _ => None,
    }
}
