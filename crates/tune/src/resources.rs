//! What `-fopt-info-omp` says of each kernel's block, registers and memories.

use std::collections::{BTreeSet, HashMap};

use heddle_abi::image::Region;
use heddle_abi::launch::{Operator, Query, Stage, Step, Value};
use heddle_ir::analysis::CallGraph;
use heddle_ir::{Diagnostic, GlobalKind, Module, Operand, Severity, named_objects, symbol};
use heddle_target::limits::LARGEST_BLOCK;

use crate::registers::pressures;

/// `module` has the kernels of the regions.
pub fn describe(module: &Module, regions: &[Region]) -> Vec<Diagnostic> {
    let (calls, pressures, mut remarks) = (CallGraph::new(module), pressures(module), Vec::new());
    let kernels: HashMap<_, _> = module.functions.iter().map(|(id, it)| (symbol(&it.name), id)).collect();
    for stage in regions.iter().flat_map(|region| &region.stages) {
        for launch in &stage.kernels {
            let id = kernels[&launch.symbol];
            let functions = Vec::from_iter(calls.reachable([id]).into_iter().map(|id| &module.functions[id]));
            let objects =
                functions.iter().flat_map(|it| named_objects(it.stmts()).into_iter().map(|id| it.objects[id].bytes));
            let operands = functions.iter().flat_map(|it| it.stmts()).flat_map(|stmt| &stmt.args);
            let globals = BTreeSet::from_iter(
                operands.filter_map(|it| if let Operand::Global(id) = it { Some(*id) } else { None }),
            );
            let shared = globals.iter().map(|&id| &module.globals[id]).filter(|it| it.kind == GlobalKind::Shared);

            let threads = match bounds(stage, launch.threads) {
                (least, most) if least == most => most.to_string(),
                (_, most) => format!("up to {}", most.min(LARGEST_BLOCK)),
            };
            let mut text = format!(
                "kernel has a block size of {threads}, and wants about {} registers",
                pressures[id].registers()
            );
            let limit = module.functions[id].kernel.and_then(|kernel| kernel.max_registers);
            text.extend(limit.map(|limit| format!(", limited to {limit}")));
            let memories = [
                (objects.sum(), "of private arrays in registers or local memory"),
                (shared.map(|global| global.bytes).sum(), "of shared memory"),
                (launch.stack_bytes, "of stack in device memory"),
            ];
            text.extend(
                memories.iter().filter(|(bytes, _)| *bytes > 0).map(|(bytes, what)| format!("; {bytes} bytes {what}")),
            );
            let remark = module.diagnostic(Severity::Remark, module.functions[id].location, text);
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
    }
    remarks
}

/// The least and the greatest that a block's size can be, where the environment asks for none.
fn bounds(stage: &Stage, value: Value) -> (i64, i64) {
    const ANY: (i64, i64) = (0, i32::MAX as i64);
    let mut known = Vec::<(i64, i64)>::new();
    for step in &stage.steps[..=value.0 as usize] {
        let of = |value: Value| known[value.0 as usize];
        known.push(match *step {
            Step::Constant(constant) => (constant, constant),
            Step::Query(Query::RequestedThreads | Query::RequestedLanes) => (0, 0),
            Step::Query(Query::MaxThreads) => (LARGEST_BLOCK, LARGEST_BLOCK),
            Step::Select(test, yes, no) => match of(test) {
                (0, 0) => of(no),
                (1.., _) => of(yes),
                _ => (of(yes).0.min(of(no).0), of(yes).1.max(of(no).1)),
            },
            Step::Binary(operator, a, b) => match (operator, of(a), of(b)) {
                (_, a, b) if a.0 == a.1 && b.0 == b.1 => (operator.apply(a.0, b.0), operator.apply(a.0, b.0)),
                (Operator::Min | Operator::Max, a, b) => (operator.apply(a.0, b.0), operator.apply(a.1, b.1)),
                (
                    Operator::Add | Operator::Multiply | Operator::Divide,
                    a @ (0.., ..=0xffff_ffff),
                    (b @ 1..=0xffff, same),
                ) if b == same => (operator.apply(a.0, b), operator.apply(a.1, b)),
                _ => ANY,
            },
            _ => ANY,
        });
    }
    known[value.0 as usize]
}
