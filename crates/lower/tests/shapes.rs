//! Lowers whole regions, and shows how a GPU of 100 multiprocessors would launch them.

use std::fmt::Write;

use heddle_abi::launch::{Access, Query, Stage, Step, Value, extend};
use heddle_ir::{Module, filetest, parse, verify_lowered};
use heddle_lower::{Options, lower};

const LIBRARY: &str = "
func @__heddle_begin_team(%context: ptr, %limit: i32) service=begin_team { store %context, %limit\n }
func @__heddle_team_size(%parent: ptr, %asked: i32, %available: i32) -> i32 service=team_size { return %available\n }
func @__heddle_begin_parallel(%context: ptr, %parent: ptr, %me: i32, %all: i32) service=begin_parallel { store %context, %me\n }
func @__heddle_stack_overflow(%where: ptr, %bytes: i64) service=stack_overflow { trap\n }
func @__heddle_fault(%message: ptr) service=fault { trap\n }
";
/// What every slot and every loaded value holds.
const ANY_NUMBER: i64 = 1_000_000;

struct Launch<'a> {
    stage: &'a Stage,
    threads: i64,
    blocks: i64,
}

impl Launch<'_> {
    fn value(&self, value: Value) -> i64 {
        match self.stage.steps[value.0 as usize] {
            Step::Constant(constant) => constant,
            Step::Slot(_) | Step::Load { .. } => ANY_NUMBER,
            Step::Query(Query::Multiprocessors) => 100,
            Step::Query(Query::MaxThreads) => 1024,
            Step::Query(Query::ResidentBlocks) => 100 * (2048 / self.threads).min(32),
            Step::Query(Query::Blocks) => self.blocks,
            Step::Binary(operator, a, b) => operator.apply(self.value(a), self.value(b)),
            Step::Extend { value, bits, signed } => extend(self.value(value), bits, signed),
            Step::Select(condition, yes, no) => self.value(if self.value(condition) != 0 { yes } else { no }),
            _ => 0,
        }
    }

    fn name(&self, value: Value) -> String {
        match self.stage.steps[value.0 as usize] {
            Step::Slot(slot) => format!("slot{slot}"),
            Step::Load { address, offset, .. } => format!("[{}+{offset}]", self.name(address)),
            Step::Query(query) => format!("{query:?}"),
            Step::Select(condition, _, no) if self.value(condition) == 0 => self.name(no),
            _ => self.value(value).to_string(),
        }
    }
}

fn describe(stage: &Stage) -> String {
    let mut launch = Launch { stage, threads: 0, blocks: 0 };
    if let Some(next) = stage.next {
        return format!("no launch, then stage {}", launch.value(next));
    }
    let kernel = stage.kernels.iter().find(|kernel| launch.value(kernel.condition) != 0).unwrap();
    launch.threads = launch.value(kernel.threads);
    launch.blocks = launch.value(kernel.blocks);
    let mut text = format!("{} blocks of {}, {} bytes of stack:", launch.blocks, launch.threads, kernel.stack_bytes);
    for argument in &kernel.arguments {
        let access = match argument.access {
            Access::Read => "(read)",
            Access::Result => "(result)",
            Access::Any => "",
        };
        write!(text, " {}{access}", launch.name(argument.value)).unwrap();
    }
    text
}

#[test]
fn regions_get_their_shapes() {
    filetest::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shapes"), |isa, module: &mut Module| {
        let mut whole = parse(&format!("{}{LIBRARY}", std::mem::take(module))).unwrap();
        let lowered = lower(&mut whole, &Options { isa: isa.strip_prefix("sm_").unwrap().parse().unwrap() });
        verify_lowered(&whole).unwrap_or_else(|error| panic!("{error}\n{whole}"));
        let launches = lowered.regions.iter().flat_map(|region| &region.stages).map(describe);
        let remarks = lowered.diagnostics.iter().map(|it| format!("line {}: {}", it.place.line, it.message));
        launches.chain(remarks).map(|line| line + "\n").collect()
    });
}
