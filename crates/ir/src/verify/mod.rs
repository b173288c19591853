//! Checks that a module is well formed.
//!
//! - Names of functions, and of globals, are unique, and every index is in its table.
//! - A global's data and pointers lie inside it; the pointers rise and name globals or functions.
//! - A stage starts with a `ptr` parameter for each slot and for carried memory, and has no results, unless it is a kernel.
//! - Each operation has the number and types of arguments and results that [`Op`] states. Constants fit their type,
//!   alignments are powers of two, and a switch has no case twice.
//! - A direct call matches its callee's signature, and a `return` its function's.
//! - A label is placed once, in the list of every jump to it: nothing jumps into or out of a construct's list.
//! - There is no `return` in a construct, and no `teams` in another construct.
//! - An object is private to one construct at most, and is named only inside that.
//!
//! After lowering, also: no construct, `barrier`, ambient value, stack operation, guarded access or indirect call, and
//! no function as an operand or in a global. It does not check that variables are assigned before use, nor look for recursion.

mod types;

use std::collections::{BTreeSet, HashSet};

use crate::text::statement_text;
use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {place}: {problem}")]
pub struct VerifyError {
    pub place: String,
    pub problem: String,
}

type Verdict = Result<(), String>;

fn require(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.into()) }
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    check_module(module, false)
}

pub fn verify_lowered(module: &Module) -> Result<(), VerifyError> {
    check_module(module, true)
}

fn check_module(module: &Module, lowered: bool) -> Result<(), VerifyError> {
    let within = |kind: &str, name: &str, verdict: Verdict| {
        verdict.map_err(|problem| VerifyError { place: format!("{kind}{name}"), problem })
    };
    let mut names = HashSet::new();
    for global in module.globals.values() {
        within("$", &global.name, require(names.insert(&global.name), "the name is taken"))?;
        within("$", &global.name, check_global(module, global, lowered))?;
    }
    names.clear();
    for function in module.functions.values() {
        within("@", &function.name, require(names.insert(&function.name), "the name is taken"))?;
        let known = function.params.iter().all(|param| function.vars.is_valid(param.var));
        within("@", &function.name, require(known, "a parameter is no variable"))?;
    }
    for region in &module.regions {
        within("region ", &region.name, check_region(module, region, lowered))?;
    }
    let known = module.initializers.iter().all(|&function| module.functions.is_valid(function));
    within("the initializers", "", require(known, "no such function"))?;
    module.functions.values().try_for_each(|function| {
        let (placed, declared, hidden) = (HashSet::new(), HashSet::new(), private_objects(function.stmts()));
        let mut checker = Checker { module, function, lowered, placed, declared, hidden };
        checker.block(function.body.as_deref().unwrap_or_default(), false)
    })
}

fn check_global(module: &Module, global: &Global, lowered: bool) -> Verdict {
    require(global.align.is_power_of_two(), "the alignment is no power of two")?;
    require(global.data.len() as u64 <= global.bytes, "the data is longer than the global")?;
    let mut end = 0;
    for pointer in &global.pointers {
        require(pointer.offset >= end, "pointers overlap or do not rise")?;
        end = pointer.offset.saturating_add(8);
        match pointer.target {
            Operand::Global(id) => require(module.globals.is_valid(id), "no such global")?,
            Operand::Function(_) if lowered => return Err("a function pointer is left after lowering".into()),
            Operand::Function(id) => require(module.functions.is_valid(id), "no such function")?,
            _ => return Err("a pointer names neither a global nor a function".into()),
        }
    }
    require(end <= global.bytes, "a pointer lies outside the global")
}

fn check_region(module: &Module, region: &Region, lowered: bool) -> Verdict {
    for stage in &region.stages {
        let function = module.functions.get(stage.function).ok_or("no such function")?;
        if !lowered && function.kernel.is_none() {
            let count = region.slots.len() + usize::from(region.carry_bytes != 0);
            let pointers = function.params.iter().take_while(|param| function.vars[param.var].ty == Type::Ptr);
            require(pointers.count() >= count, "a stage's parameters do not match the slots")?;
            require(function.results.is_empty(), "a stage has results")?;
        }
    }
    Ok(())
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    lowered: bool,
    placed: HashSet<Label>,
    declared: HashSet<ObjectId>,
    /// The objects of the constructs that are not around the current statement.
    hidden: BTreeSet<ObjectId>,
}

impl Checker<'_> {
    fn block(&mut self, block: &[Stmt], in_construct: bool) -> Result<(), VerifyError> {
        let label = |stmt: &Stmt| if let Op::Label(label) = stmt.op { Some(label) } else { None };
        let labels: HashSet<Label> = block.iter().filter_map(label).collect();
        for stmt in block {
            let verdict = self.indices(stmt).and_then(|()| self.control(stmt, &labels, in_construct));
            let verdict = verdict.and_then(|()| self.ownership(stmt));
            let verdict = verdict.and_then(|()| types::check(self.module, self.function, stmt));
            verdict.and_then(|()| if self.lowered { check_lowered(stmt) } else { Ok(()) }).map_err(|problem| {
                let text = statement_text(self.module, self.function, stmt);
                VerifyError { place: format!("@{}, `{text}`", self.function.name), problem }
            })?;
            stmt.private().iter().for_each(|object| _ = self.hidden.remove(object));
            stmt.blocks().into_iter().try_for_each(|inner| self.block(inner, true))?;
            self.hidden.extend(stmt.private());
        }
        Ok(())
    }

    fn ownership(&mut self, stmt: &Stmt) -> Verdict {
        let is_hidden = stmt.named_objects().iter().any(|object| self.hidden.contains(object));
        require(!is_hidden, "an object is named outside the construct that it is private to")?;
        require(stmt.private().iter().all(|&it| self.function.objects.is_valid(it)), "no such object")?;
        require(stmt.private().iter().all(|&it| self.declared.insert(it)), "an object is private twice")?;
        require(stmt.reduced_objects().all(|it| stmt.private().contains(&it)), "a reduction's copy is not private")
    }

    fn indices(&self, stmt: &Stmt) -> Verdict {
        let vars = stmt.results.iter().copied().chain(stmt.bound_vars()).chain(stmt.target_vars());
        let shared = stmt.shared().iter().map(|&local| match local {
            Local::Var(var) => Operand::Var(var),
            Local::Object(object) => Operand::Object(object),
        });
        let mut operands = stmt.operands().into_iter().copied().chain(vars.map(Operand::Var)).chain(shared);
        operands.try_for_each(|operand| match operand {
            Operand::Var(var) => require(self.function.vars.is_valid(var), "no such variable"),
            Operand::Object(object) => require(self.function.objects.is_valid(object), "no such object"),
            Operand::Global(global) => require(self.module.globals.is_valid(global), "no such global"),
            Operand::Function(function) => require(self.module.functions.is_valid(function), "no such function"),
            Operand::Const(ty, bits) => require(types::fits(bits, ty), "a constant has bits above its type"),
        })
    }

    fn control(&mut self, stmt: &Stmt, labels: &HashSet<Label>, in_construct: bool) -> Verdict {
        require(stmt.targets().iter().all(|label| labels.contains(label)), "the label is not placed in this list")?;
        match stmt.op {
            Op::Label(label) if label.as_u32() >= self.function.labels => Err("the label was never taken".into()),
            Op::Label(label) => require(self.placed.insert(label), "the label is placed twice"),
            Op::Return | Op::Teams(_) => require(!in_construct, "this cannot be inside a construct"),
            _ => Ok(()),
        }
    }
}

fn check_lowered(stmt: &Stmt) -> Verdict {
    let abstract_op = matches!(stmt.op, Op::Barrier | Op::Ambient(_) | Op::Allocate | Op::StackMark | Op::StackRelease);
    let abstract_op = abstract_op
        || matches!(stmt.op, Op::LaneBarrier | Op::Scan(_) | Op::Accumulate(_))
        || matches!(stmt.op, Op::Load(access) | Op::Store(access) if access.guarded);
    require(!abstract_op && !stmt.is_construct(), "the operation is left after lowering")?;
    let is_function = |operand: &Operand| matches!(operand, Operand::Function(_));
    let (callee, values) = stmt.args.split_at(usize::from(stmt.op == Op::Call));
    require(callee.iter().all(is_function), "an indirect call is left after lowering")?;
    require(!values.iter().any(is_function), "a function pointer is left after lowering")
}

#[cfg(test)]
mod tests {
    use crate::{Module, parse, verify, verify_lowered};

    fn with_body(body: &str) -> Module {
        parse(&format!("func @g(%x: i64) -> i32\nfunc @f(%p: ptr, %n: i32) {{\n{body}\n}}")).unwrap()
    }

    #[test]
    fn faults_are_named() {
        for (body, problem) in [
            ("%x: i64 = add %n, 1", "in @f, `%x: i64 = add %n, 1`: it cannot have the types (i32, i64) -> (i64)"),
            ("store %p, true", "(ptr, bool) -> ()"),
            ("%n = load %p align=3", "no power of two"),
            ("call @g(%n)", "the callee (i64) -> (i32)"),
            ("return %n", "(i32) -> ()"),
            ("a:\na:", "placed twice"),
            ("parallel { jump out }\nout:", "not placed in this list"),
            ("jump in\nparallel {\nin:\n}", "not placed in this list"),
            ("teams { return }", "inside a construct"),
            ("object &o bytes=4\nparallel private(&o) { }\nstore &o, %n", "named outside"),
            ("object &o bytes=4\nteams private(&o) { parallel private(&o) { } }", "private twice"),
            ("switch %n, a, 1 -> a, 1 -> a\na:", "a case repeats"),
            ("loop (%i: i32 = 0 count %n) seq { }", "an axis"),
        ] {
            let error = verify(&with_body(body)).unwrap_err().to_string();
            assert!(error.contains(problem), "{body}: {error}");
        }
    }

    #[test]
    fn lowering_must_leave_nothing_abstract() {
        for body in ["barrier", "teams { }", "%n = team_num", "%p = allocate 8", "call %p()", "store %p, @g"] {
            assert_eq!(verify(&with_body(body)), Ok(()));
            assert!(verify_lowered(&with_body(body)).unwrap_err().problem.contains("left after lowering"), "{body}");
        }
    }
}
