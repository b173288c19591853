//! What the host can tell about a stage's loops and clauses before it launches.

use heddle_abi::launch::{Operator, Value};
use heddle_analysis::estimate::is_stencil;
use heddle_analysis::facts::{array_bytes, has_scan, is_all_by_value, is_ordered_array, wants_lanes};
use heddle_analysis::freedom::Freedom;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{AccSizes, Loop, Op, Operand, Reduction, Schedule, Sharing, Stmt, Teams};
use heddle_target::WARP;
use heddle_target::tuning::{LIGHT_ITERATION_BYTES, TILED_FROM_TOTAL, UNROLLED};

use crate::host::{Evaluator, HostProgram};
use crate::stack::ALIGNMENT;
use crate::tiling::{self, Arithmetic};

/// A size that a clause gives.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Request {
    #[default]
    None,
    Known(Value),
    /// Only the kernel can work it out.
    Unknown,
}

/// A loop that is shared among teams. A count of `None` is unknown to the host.
pub struct TeamLoop {
    pub iterations: Option<Value>,
    /// The pieces into which the loop falls when single hardware threads take part.
    pub tiles: Option<Value>,
    pub lead: Option<Value>,
    /// What one team takes at a time, if the program says.
    pub chunk: Option<Value>,
    pub among_threads: bool,
    pub among_lanes: bool,
    /// Its body wants the lanes.
    pub holds_lanes: bool,
    /// Its body has loops of its own, or calls.
    pub holds_loops: bool,
    pub has_scan: bool,
    /// It has two axes, and is cut into tiles that are likely to load their neighbours' rows too.
    pub is_plane_stencil: bool,
}

#[derive(Default)]
pub struct Workload {
    /// With all that it calls.
    pub statements: usize,
    pub has_teams: bool,
    pub sizes: AccSizes,
    pub num_teams: Request,
    pub thread_limit: Request,
    /// For each `parallel` of the stage's own function.
    pub num_threads: Vec<Request>,
    pub team_loops: Vec<TeamLoop>,
    /// The counts of the loops that are shared within a team.
    pub inner_loops: Vec<Option<Value>>,
    /// The counts of the `simd` loops that want a warp.
    pub simd_loops: Vec<Option<Value>>,
    /// Called functions hold constructs, so the lists above lack some.
    pub is_incomplete: bool,
    /// Each team has results to hand in, so fewer teams are better.
    pub reduces: bool,
    /// The program cannot tell if it gets fewer than it asks for.
    pub may_merge_teams: bool,
    pub reduces_arrays: bool,
    /// Teams hand in their results one after another.
    pub merges_in_order: bool,
    /// Teams take arrays from the heap, so the runtime may start fewer blocks than were planned.
    pub is_bound_by_heap: bool,
    /// The program's own code merges their results, which takes a block for each.
    pub merges_by_code: bool,
    /// The size of the arrays that blocks hand in for merging in a tree, if there are any.
    pub table_bytes: Option<Value>,
    /// Making and merging a team's copies of arrays takes long.
    pub has_costly_copies: bool,
    /// Its iterations are so slight that each thread should have several.
    pub has_light_loop: bool,
    /// A team may be less than a block, where its inner loops are short.
    pub allows_small_teams: bool,
    /// Its code is written for whole blocks of `STAGING_BLOCK` threads.
    pub is_staged: bool,
}

impl Workload {
    pub fn of(body: &[Stmt], mut evaluator: Evaluator, around: Surroundings) -> Workload {
        let sizes = around.region.map_or(AccSizes::default(), |region| region.sizes);
        let may_merge_teams = Freedom::of(around, body).may_merge_teams(body);
        let mut workload = Workload { sizes, may_merge_teams, ..Workload::default() };
        let mut callees = Vec::new();
        heddle_ir::walk(body, &mut |stmt| {
            workload.statements += 1;
            callees.extend(stmt.callee());
        });
        heddle_ir::walk(body, &mut |stmt| match &stmt.op {
            Op::Teams(it) => workload.note_teams(it, &mut evaluator),
            Op::Parallel(it) => workload.num_threads.push(request(it.num_threads, &mut evaluator)),
            Op::Loop(it) => workload.note_loop(stmt, it, &mut evaluator, around),
            _ => workload.is_incomplete |= stmt.callee().is_some_and(|callee| around.survey.facts[callee].constructs),
        });
        let called = around.survey.graph.reachable(callees).into_iter().map(|id| around.survey.facts[id].statements);
        workload.statements += called.sum::<usize>();
        workload
    }

    fn note_teams(&mut self, it: &Teams, evaluator: &mut Evaluator) {
        self.has_teams = true;
        self.num_teams = request(it.at_most.or(it.at_least), evaluator);
        self.thread_limit = request(it.thread_limit, evaluator);
        self.reduces = !it.reductions.is_empty();
        self.reduces_arrays = it.reductions.iter().any(|it| matches!(it, Reduction::Array { .. }));
        self.merges_by_code = it.reductions.iter().any(|it| matches!(it, Reduction::Custom { .. }));
        self.merges_in_order = !is_all_by_value(&it.reductions);
        let mut sizes = Vec::new();
        for reduction in it.reductions.iter().filter(|it| is_ordered_array(it)) {
            let Reduction::Array { element, count, per_warp, .. } = *reduction else { continue };
            self.has_costly_copies |= !per_warp || array_bytes(reduction).is_none();
            sizes.push(evaluator.value(count).map(|count| evaluator.host.times(count, element.bytes() as i64)));
        }
        match sizes.into_iter().collect::<Option<Vec<_>>>() {
            Some(sizes) => {
                let sizes = Vec::from_iter(sizes.into_iter().map(|it| evaluator.host.round_up(it, ALIGNMENT)));
                self.table_bytes = sizes.into_iter().reduce(|a, b| evaluator.host.binary(Operator::Add, a, b));
            }
            None => self.merges_in_order = true,
        }
    }

    fn note_loop(&mut self, stmt: &Stmt, it: &Loop, evaluator: &mut Evaluator, around: Surroundings) {
        let counts: Option<Vec<_>> = it.axes.iter().map(|axis| evaluator.value(axis.count)).collect();
        let iterations = counts.as_deref().map(|counts| evaluator.host.product(counts));
        let (among_teams, among_threads, among_lanes) = match &it.sharing {
            Sharing::OpenMp(clauses) => (clauses.distribute.is_some(), clauses.workshare.is_some(), wants_lanes(it)),
            Sharing::OpenAcc(levels) => (levels.gang, levels.worker || levels.vector, levels.vector),
            Sharing::Auto(_) | Sharing::Sequential => return,
        };
        if !among_threads && among_lanes {
            self.simd_loops.push(iterations);
        }
        if !among_teams {
            return self.inner_loops.extend(among_threads.then_some(iterations));
        }
        let body = around.facts(&it.body);
        let is_tiled = it.traversal.tiled;
        let lead = if is_tiled { lead(it, evaluator) } else { None };
        let is_light = it.traversal.unrolled && !has_scan(it) && moves_little(&it.body, evaluator);
        self.has_light_loop |= is_light;
        let tiles = match () {
            _ if is_tiled => counts.map(|counts| tiling::tiles(evaluator.host, &counts, lead).total),
            _ if has_scan(it) => {
                iterations.map(|iterations| evaluator.host.divide_up(iterations, tiling::scan_depth(it)))
            }
            _ if is_light => iterations.map(|iterations| batches(iterations, evaluator.host)),
            _ => iterations,
        };
        let chunk = match it.sharing {
            Sharing::OpenMp(heddle_ir::OpenMpLoop { distribute: Some(Schedule::Chunks(size)), .. }) => {
                evaluator.value(size)
            }
            _ => None,
        };
        self.reduces |= !stmt.reductions().is_empty() && matches!(it.sharing, Sharing::OpenAcc(_));
        let holds_lanes = body.simd || body.vector_loop;
        self.team_loops.push(TeamLoop {
            iterations,
            tiles,
            lead,
            chunk,
            among_threads,
            among_lanes,
            holds_lanes,
            holds_loops: body.loops || body.calls,
            has_scan: has_scan(it),
            is_plane_stencil: is_tiled
                && it.axes.len() == 2
                && is_stencil(evaluator.definitions(), &it.body).is_likely(),
        });
    }
}

fn request(clause: Option<Operand>, evaluator: &mut Evaluator) -> Request {
    clause.map_or(Request::None, |size| evaluator.value(size).map_or(Request::Unknown, Request::Known))
}

/// With one such iteration each, threads end faster than the GPU starts new ones.
fn moves_little(body: &[Stmt], evaluator: &Evaluator) -> bool {
    let bytes = |stmt: &Stmt| match stmt.op {
        Op::Load(_) => evaluator.bytes_of(stmt.results[0].into()),
        Op::Store(_) => evaluator.bytes_of(stmt.args[1]),
        Op::Copy { .. } | Op::Fill { .. } | Op::Atomic(..) => LIGHT_ITERATION_BYTES + 1,
        _ => 0,
    };
    (1..=LIGHT_ITERATION_BYTES).contains(&body.iter().map(bytes).sum())
}

fn batches(iterations: Value, host: &mut HostProgram) -> Value {
    let (are_few, batches) = (host.less(iterations, TILED_FROM_TOTAL), host.divide_up(iterations, UNROLLED));
    host.select(are_few, iterations, batches)
}

/// How many elements the nest's first store lies past a warp's worth of them.
fn lead(it: &Loop, evaluator: &mut Evaluator) -> Option<Value> {
    it.axes.last().filter(|axis| axis.step.as_int() == Some(1))?;
    let store = it.body.iter().find(|stmt| matches!(stmt.op, Op::Store(_)))?;
    it.axes.iter().for_each(|axis| evaluator.suppose(axis.var, axis.first));
    let (address, bytes) = (evaluator.value(store.args[0])?, evaluator.bytes_of(store.args[1]));
    let element = evaluator.host.binary(Operator::ShiftRightUnsigned, address, i64::from(bytes.ilog2()));
    Some(evaluator.host.binary(Operator::And, element, i64::from(WARP - 1)))
}
