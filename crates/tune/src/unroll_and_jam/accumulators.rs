//! Keeps in a variable the element that an inner loop updates, as in `c(i, j) = c(i, j) + a(i, k) * b(k, j)`.

use heddle_analysis::control::always_run;
use heddle_analysis::definitions::{assigned, is_in};
use heddle_analysis::memory::Memory;
use heddle_ir::{Builder, Function, Loop, Op, Operand, Pure, Stmt};

/// Returns the counts of the loops that must not be empty, since their element is now accessed in any case.
pub fn promote(memory: &Memory, function: &mut Function, nest: &mut Loop) -> Vec<Operand> {
    let (mut code, mut counts) = (Builder::new(function), Vec::new());
    for mut stmt in std::mem::take(&mut nest.body) {
        let mut stores = Vec::new();
        while let Op::Loop(it) = &mut stmt.op
            && let Some((load, store)) = find(memory, code.function, it)
        {
            let (element, value) = (code.function.twin(it.body[load].results[0]), it.body[store].args[1]);
            code.block.push(Stmt { results: vec![element], ..it.body[load].clone() });
            stores.push(Stmt { args: vec![it.body[store].args[0], element.into()], ..it.body[store].clone() });
            (it.body[load].op, it.body[load].args) = (Op::Pure(Pure::Move), vec![element.into()]);
            it.body[store] = Stmt::new(vec![element], Op::Pure(Pure::Move), vec![value], stmt.location);
            counts.extend(it.axes.iter().map(|axis| axis.count));
        }
        code.block.push(stmt);
        code.block.extend(stores);
    }
    nest.body = code.block;
    counts
}

/// The positions of a load and a store of one element, which nothing else in the loop touches.
fn find(memory: &Memory, function: &Function, it: &Loop) -> Option<(usize, usize)> {
    let (is_certain, mut varying) = (always_run(&it.body), assigned(&it.body));
    varying.extend(it.axes.iter().map(|axis| axis.var));
    it.body.iter().enumerate().find_map(|(at, store)| {
        (matches!(store.op, Op::Store(_)) && is_certain[at] && !is_in(&varying, store.args[0])).then_some(())?;
        let written = memory.references(store);
        let touches = |stmt: &Stmt| stmt.is_construct() || memory.conflicts(stmt, &written);
        let others = Vec::from_iter(it.body.iter().enumerate().filter(|&(other, stmt)| other != at && touches(stmt)));
        let [(position, load)] = others[..] else { return None };
        let is_same = matches!(load.op, Op::Load(_))
            && load.args[0] == store.args[0]
            && function.vars[load.results[0]].ty == function.type_of(store.args[1]);
        is_same.then_some((position, at))
    })
}
