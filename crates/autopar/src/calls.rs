//! What a call that was not inlined may do to its caller's memory.

use heddle_ir::analysis::CallGraph;
use heddle_ir::{FuncId, Function, GlobalKind, Module, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    None,
    Reads,
    Writes,
}

pub struct Effects(SecondaryMap<FuncId, Effect>);

impl Effects {
    pub fn of(module: &Module) -> Effects {
        let mut effects = Effects(SecondaryMap::new());
        for component in CallGraph::new(module).components() {
            let worst = component.iter().map(|&id| effects.of_function(module, &module.functions[id])).max();
            component.iter().for_each(|&id| effects.0[id] = worst.unwrap_or_default());
        }
        effects
    }

    pub fn of_call(&self, stmt: &Stmt) -> Effect {
        stmt.callee().map_or(Effect::Writes, |callee| self.0[callee])
    }

    fn of_function(&self, module: &Module, function: &Function) -> Effect {
        let Some(body) = &function.body else {
            let takes_address = function.params.iter().any(|param| function.vars[param.var].ty == heddle_ir::Type::Ptr);
            return if takes_address { Effect::Writes } else { Effect::None };
        };
        if matches!(&*function.name, "malloc" | "free") {
            return Effect::None;
        }
        let mut sources = SecondaryMap::<Var, Vec<&Stmt>>::new();
        walk(body, &mut |stmt| stmt.results.iter().for_each(|&var| sources[var].push(stmt)));
        let is_own = |mut address: Operand| {
            // Bounded, because a variable that is read before it is set can be its own source.
            for _ in 0..sources.capacity() + 1 {
                address = match address {
                    Operand::Object(_) => return true,
                    Operand::Global(global) => return module.globals[global].kind == GlobalKind::Constant,
                    Operand::Var(var) if function.params.iter().all(|param| param.var != var) => match sources[var][..]
                    {
                        [stmt] if matches!(stmt.op, Op::Pure(Pure::Offset | Pure::Move)) => stmt.args[0],
                        [stmt] => return stmt.op == Op::Allocate,
                        _ => return false,
                    },
                    _ => return false,
                };
            }
            false
        };
        let unless_own = |address, effect| if is_own(address) { Effect::None } else { effect };
        let mut worst = Effect::None;
        walk(body, &mut |stmt| {
            worst = worst.max(match stmt.op {
                Op::Load(access) if !access.volatile => unless_own(stmt.args[0], Effect::Reads),
                Op::Store(_) | Op::Fill { .. } => unless_own(stmt.args[0], Effect::Writes),
                Op::Copy { .. } => {
                    unless_own(stmt.args[0], Effect::Writes).max(unless_own(stmt.args[1], Effect::Reads))
                }
                Op::Call => self.of_call(stmt),
                Op::Load(_) | Op::Atomic(..) | Op::Fence | Op::Barrier | Op::Machine(_) => Effect::Writes,
                _ if stmt.is_construct() => Effect::Writes,
                _ => Effect::None,
            });
        });
        worst
    }
}
