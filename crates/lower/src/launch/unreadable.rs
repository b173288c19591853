//! Keeps the faults of the loads that moved to the host.
//!
//! The host may be unable to read an address that the kernel never gets to, such as an absent optional argument's,
//! so that alone is no error. Each moved load leaves a marker. Where the host can tell whether the kernel would get
//! there, the marker becomes part of the stage's `fault`. Elsewhere it becomes a trap on a flag from the host.

use std::collections::HashSet;

use heddle_abi::launch::{Operator, Step, Value};
use heddle_analysis::control::label_positions;
use heddle_ir::{Access, Block, Builder, Function, Op, Operand, Pure, Stmt, Type, Var};

use crate::host::Evaluator;

/// Marker `n` is a volatile load with TBAA tag `n` through a parameter of its own. Clean-ups keep it in its place, and it
/// aliases nothing.
pub struct Markers {
    param: Var,
    /// For each, the host's values of the pointer that the load went through and of the load.
    loads: Vec<(Value, Value)>,
}

/// What to do with the markers.
pub struct Plan {
    /// Not 0 if the kernel would certainly read an unreadable address.
    pub fault: Option<Value>,
    /// For each marker in the order of the code, the flag on which the kernel traps there.
    pub traps: Vec<Option<Value>>,
}

impl Markers {
    /// `param` is a `restrict` pointer.
    pub fn new(param: Var) -> Markers {
        Markers { param, loads: Vec::new() }
    }

    pub fn emit(&mut self, code: &mut Builder, base: Value, load: Value) {
        let access = Access { volatile: true, tbaa: self.loads.len() as u32, ..Access::aligned(1) };
        code.value(Type::I8, Op::Load(access), &[self.param.into()]);
        self.loads.push((base, load));
    }

    fn load_of(&self, stmt: &Stmt) -> Option<(Value, Value)> {
        let Op::Load(access) = stmt.op else { return None };
        (stmt.args[0] == self.param.into()).then(|| self.loads[access.tbaa as usize])
    }

    /// `None` if there are no markers.
    pub fn plan(&self, body: &[Stmt], evaluator: &mut Evaluator) -> Option<Plan> {
        let mut plan = (!self.loads.is_empty()).then_some(Plan { fault: None, traps: Vec::new() })?;
        let always = evaluator.host.constant(1);
        self.plan_list(body, Some(always), HashSet::new(), evaluator, &mut plan);
        Some(plan)
    }

    /// The list runs if `entered` is not 0. `tested` holds the pointers that every path here has read through.
    fn plan_list(
        &self,
        list: &[Stmt],
        entered: Option<Value>,
        mut tested: HashSet<Value>,
        evaluator: &mut Evaluator,
        plan: &mut Plan,
    ) {
        let labels = label_positions(list);
        // Statements before `skipped_until` may be jumped over.
        let (mut skipped_until, mut tested_since_label, mut open_trap) = (0, HashSet::new(), None::<usize>);
        for (at, stmt) in list.iter().enumerate() {
            let is_on_every_path = at >= skipped_until;
            let reached = entered.filter(|_| is_on_every_path);
            if let Some((base, load)) = self.load_of(stmt) {
                plan.traps.push(None);
                let known = if is_on_every_path { &mut tested } else { &mut tested_since_label };
                if !known.insert(base) || !is_on_every_path && tested.contains(&base) {
                    continue;
                }
                let host = &mut *evaluator.host;
                let is_unreadable = host.step(Step::IsUnreadable(load));
                let (sum, flag) = match reached {
                    Some(reached) => (&mut plan.fault, host.select(reached, is_unreadable, 0)),
                    None => {
                        let trap = *open_trap.get_or_insert(plan.traps.len() - 1);
                        (&mut plan.traps[trap], is_unreadable)
                    }
                };
                *sum = Some(sum.map_or(flag, |earlier| host.binary(Operator::Or, earlier, flag)));
                continue;
            }
            for inner in stmt.blocks() {
                let entered = match &stmt.op {
                    Op::Teams(it) if std::ptr::eq(inner, &it.body) => reached,
                    Op::Parallel(it) if std::ptr::eq(inner, &it.body) => reached,
                    Op::Loop(it) if std::ptr::eq(inner, &it.body) || std::ptr::eq(inner, &it.last) => {
                        it.axes.iter().fold(reached, |reached, axis| {
                            let count = evaluator.value(axis.count)?;
                            Some(evaluator.host.select(reached?, count, 0))
                        })
                    }
                    _ => None,
                };
                self.plan_list(inner, entered, &tested | &tested_since_label, evaluator, plan);
            }
            match stmt.op {
                Op::Pure(_) | Op::Load(_) | Op::Store(_) => continue,
                Op::Label(_) => tested_since_label.clear(),
                Op::Return | Op::Trap | Op::Unreachable => skipped_until = list.len(),
                _ => {
                    let targets =
                        stmt.targets().into_iter().map(|label| labels.get(label).map_or(list.len(), |it| *it));
                    skipped_until = targets.fold(skipped_until, usize::max);
                }
            }
            open_trap = None;
        }
    }

    /// Removes the markers. `flags` has an item for each: the parameter on which to trap there.
    pub fn resolve(
        &self,
        function: &mut Function,
        block: Block,
        flags: &mut impl Iterator<Item = Option<Var>>,
    ) -> Block {
        let mut code = Builder::new(function);
        for mut stmt in block {
            if self.load_of(&stmt).is_none() {
                for inner in stmt.blocks_mut() {
                    *inner = self.resolve(code.function, std::mem::take(inner), flags);
                }
                code.block.push(stmt);
            } else if let Some(flag) = flags.next().flatten() {
                code.location = stmt.location;
                let is_unreadable = code.binary(Pure::Ne, flag, Operand::i64(0));
                code.when(is_unreadable, |code| code.emit(&[], Op::Trap, &[]));
            }
        }
        code.block
    }
}
