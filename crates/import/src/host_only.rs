//! Finds the statements that only the host can reach, because a test of where the code runs guards them.
//!
//! They may call what the device lacks, as the host's choice among the variants of a function usually does. The
//! same holds behind a constant test, as in libstdc++'s checks for constant evaluation: GCC never compiles those callees.

use heddle_gimple::{Call, Code, Expr, Id, Kind, LabelId, Location, Statement};
use rustc_hash::FxHashMap;

use crate::types::type_of;

/// `acc_device_not_host` and `acc_device_nvidia`.
const DEVICE_TYPES: [u64; 2] = [4, 5];

/// What the device answers, if this call asks where it runs.
pub fn answer(code: &Code, isa: u32, call: &Call) -> Option<bool> {
    let Some(Expr::Function(callee)) = &call.callee else { return None };
    match (code.symbols[callee].name.as_str(), &call.arguments[..]) {
        ("__heddle_selects", [_, on_device]) => Some([1, isa.into()].contains(&constant(on_device)?)),
        ("omp_is_initial_device" | "omp_is_initial_device_", []) => Some(false),
        ("acc_on_device" | "acc_on_device_h_" | "_Z13acc_on_device12acc_device_t", [device_type]) => {
            Some(DEVICE_TYPES.contains(&constant(device_type)?))
        }
        _ => None,
    }
}

/// Fortran passes one by reference.
fn constant(expr: &Expr) -> Option<u64> {
    match expr {
        &Expr::Number(_, value, _) => Some(value),
        Expr::Address(object) => constant(object),
        _ => None,
    }
}

/// For each statement, whether the device never comes to it. Empty if no branch is decided.
pub fn statements(code: &Code, isa: u32, block: &[(Location, Statement)]) -> Vec<bool> {
    let taken = decided_branches(code, isa, block);
    if taken.is_empty() {
        return Vec::new();
    }
    let label = |(at, (_, it)): (usize, &(Location, Statement))| match it {
        Statement::Label(id) => Some((*id, at)),
        _ => None,
    };
    let positions: FxHashMap<LabelId, usize> = block.iter().enumerate().filter_map(label).collect();
    let (mut is_unreached, mut pending) = (vec![true; block.len()], vec![0]);
    while let Some(at) = pending.pop() {
        if !is_unreached.get_mut(at).is_some_and(std::mem::take) {
            continue;
        }
        let (statement, mut targets) = (&block[at].1, Vec::new());
        match taken.get(&at) {
            Some(&label) => targets.push(label),
            None => collect_targets(statement, &mut targets),
        }
        pending.extend(targets.iter().filter_map(|label| positions.get(label)));
        if !matches!(
            statement,
            Statement::Goto(_) | Statement::Branch(..) | Statement::Switch(..) | Statement::Return(_)
        ) {
            pending.push(at + 1);
        }
    }
    is_unreached
}

/// By position, where the branches go that follow directly from an answer or a constant.
fn decided_branches(code: &Code, isa: u32, block: &[(Location, Statement)]) -> FxHashMap<usize, LabelId> {
    let (mut taken, mut known) = (FxHashMap::default(), None);
    for (at, (_, statement)) in block.iter().enumerate() {
        let value = |expr| truth(code, known, expr);
        known = match statement {
            Statement::Call(call) if let Some(Expr::Var(id)) = call.result => {
                answer(code, isa, call).map(|it| (id, it))
            }
            &Statement::Assign(Expr::Var(id), ref expr) => value(expr).map(|it| (id, it)),
            Statement::Branch(test, yes, no) => {
                taken.extend(value(test).map(|holds| (at, if holds { *yes } else { *no })));
                None
            }
            _ => None,
        };
    }
    taken
}

/// The value, if it is 0 or 1 and follows from constants and that of one variable.
fn truth(code: &Code, known: Option<(Id, bool)>, expr: &Expr) -> Option<bool> {
    let value = |operand| truth(code, known, operand);
    match expr {
        Expr::Var(id) => known.filter(|it| it.0 == *id).map(|it| it.1),
        &Expr::Number(_, number @ (0 | 1), 0) => Some(number == 1),
        Expr::Operation(operation, _, operands) => match (operation.as_str(), &operands[..]) {
            ("nop_expr" | "convert_expr", [a]) => value(a),
            ("bit_not_expr" | "truth_not_expr", [a]) if type_of(code, a).kind == Kind::Bool => Some(!value(a)?),
            ("eq_expr", [a, b]) => Some(value(a)? == value(b)?),
            ("ne_expr", [a, b]) => Some(value(a)? != value(b)?),
            _ => None,
        },
        _ => None,
    }
}

fn collect_targets(statement: &Statement, targets: &mut Vec<LabelId>) {
    match statement {
        Statement::Goto(label) => targets.push(*label),
        Statement::Branch(_, yes, no) => targets.extend([yes, no]),
        Statement::Switch(_, cases, default) => targets.extend(cases.iter().map(|case| &case.2).chain([default])),
        Statement::Finally(body, _) => body.iter().for_each(|(_, inner)| collect_targets(inner, targets)),
        _ => {}
    }
}
