//! Moves a load to where its address is chosen, as after `std::max`, which returns a reference.
//!
//! Each address is then only loaded from, so what it points to can become a variable.

use heddle_ir::{Block, Function, Op, Operand, Pure, SecondaryMap, Stmt, Var, walk};

/// Returns whether there was any.
pub fn load_before_joins(function: &mut Function, body: &mut Block) -> bool {
    let mut mentions = SecondaryMap::<Var, usize>::new();
    walk(body, &mut |stmt| {
        let read = stmt.operands().into_iter().filter_map(|operand| operand.as_var());
        read.chain(stmt.results.iter().copied()).for_each(|var| mentions[var] += 1);
    });
    rewrite(function, body, &mentions)
}

fn rewrite(function: &mut Function, list: &mut Block, mentions: &SecondaryMap<Var, usize>) -> bool {
    let mut changed = false;
    for at in 0..list.len() {
        for inner in list[at].blocks_mut() {
            changed |= rewrite(function, inner, mentions);
        }
        let Some(choices) = choices(list, at, mentions) else { continue };
        let value = function.new_var(function.vars[list[at].results[0]].ty);
        let load = std::mem::replace(&mut list[at].op, Op::Pure(Pure::Move));
        list[at].args[0] = value.into();
        for choice in choices {
            (list[choice].op, list[choice].results[0]) = (load.clone(), value);
        }
        changed = true;
    }
    changed
}

/// For a load that follows a label: the copies that set its address, if every way there ends with one.
fn choices(list: &[Stmt], at: usize, mentions: &SecondaryMap<Var, usize>) -> Option<Vec<usize>> {
    let label = at.checked_sub(1).filter(|&label| label > 0)?;
    let (Op::Load(_), &Op::Label(join), &[Operand::Var(address)]) = (&list[at].op, &list[label].op, &list[at].args[..])
    else {
        return None;
    };
    let sets_address = |at: usize| list[at].op == Op::Pure(Pure::Move) && list[at].results == [address];
    if mentions[address] < 3 || !sets_address(label - 1 - usize::from(!list[label - 1].falls_through() && label > 1)) {
        return None;
    }
    let jumps = (0..list.len()).filter(|&at| list[at].targets().contains(&&join));
    let ways = jumps.chain(list[label - 1].falls_through().then_some(label));
    let before = |way: usize| way.checked_sub(1).filter(|&at| list[way].args.is_empty() && sets_address(at));
    let choices: Vec<usize> = ways.map(before).collect::<Option<_>>()?;
    (mentions[address] == choices.len() + 1).then_some(choices)
}
