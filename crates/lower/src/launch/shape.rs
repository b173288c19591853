//! Chooses what a team and a thread are made of, and how many of each to launch.

use heddle_abi::launch::{Fitted, Operator, Query, Value};
use heddle_analysis::facts::Facts;
use heddle_analysis::freedom::may_notice_small_team;
use heddle_ir::{Ambient, RegionKind};
use heddle_target::Gpu;
use heddle_target::limits::{LARGEST_BLOCK, MOST_TEAMS};
use heddle_target::tuning::{
    FEWEST_ITERATIONS, LARGEST_SMALL_TEAM, LONG_INNER_LOOP, SMALL_BLOCK, STAGING_BLOCK, TILES_IN_A_WAVE, USUAL_BLOCK,
    WARPS_TO_FILL,
};

use super::workload::{Request, TeamLoop, Workload};
use crate::host::HostProgram;
use crate::layout::{Group, Layout, TeamCount};

const WARP: i64 = heddle_target::WARP as i64;

/// One version of a kernel.
#[derive(Clone)]
pub struct Shape {
    pub condition: Value,
    pub has_stack: bool,
    /// Its condition says that the grid has a thread for each piece of the teams' loop.
    is_single_trip: bool,
    kind: RegionKind,
    team: Group,
    thread: Group,
    facts: Facts,
}

pub struct Grid {
    pub layout: Layout,
    pub threads: Value,
    pub blocks: Value,
    pub fitted: Option<Fitted>,
    pub few_threads: Option<u64>,
}

impl Shape {
    /// The last one suits every launch.
    pub fn choices(kind: RegionKind, work: &Workload, facts: &Facts, gpu: Gpu, host: &mut HostProgram) -> Vec<Shape> {
        let has_stack = facts.needs(Ambient::StackTop);
        let general = Shape {
            condition: host.constant(1),
            has_stack,
            is_single_trip: false,
            kind,
            team: Group::Solo,
            thread: Group::Solo,
            facts: facts.clone(),
        };
        let mut choices = match kind {
            _ if work.is_staged => return vec![Shape { team: Group::Block, ..general }],
            RegionKind::AccSerial => return vec![general],
            RegionKind::Target => general.for_openmp(work, gpu, host),
            RegionKind::AccParallel | RegionKind::AccKernels => general.for_openacc(work, gpu, host),
        };
        choices.retain(|shape| host.known(shape.condition) != Some(0));
        let certain = choices.iter().position(|shape| host.known(shape.condition).is_some());
        choices.truncate(certain.map_or(usize::MAX, |at| at + 1));
        choices
    }

    fn for_openmp(self, work: &Workload, gpu: Gpu, host: &mut HostProgram) -> Vec<Shape> {
        let facts = &self.facts;
        let waits_in_a_warp = !gpu.lanes_progress_independently() && (facts.spins || facts.barrier);
        let has_block = facts.parallel || self.needs_block(work);
        let with_threads = |thread: Group, condition: Value| Shape {
            condition,
            team: if has_block { Group::Block } else { thread },
            thread,
            ..self.clone()
        };
        if waits_in_a_warp {
            return vec![with_threads(Group::Warp, self.condition)];
        }
        let mut choices = Vec::new();
        if facts.simd {
            let lanes_pay = lanes_pay(work, host);
            choices.push(with_threads(Group::Warp, lanes_pay));
        } else if facts.parallel && work.num_threads.iter().all(|it| *it == Request::None) {
            choices.extend(self.with_smaller_teams(work, host));
        }
        choices.push(with_threads(Group::Solo, self.condition));
        choices
    }

    fn for_openacc(self, work: &Workload, gpu: Gpu, host: &mut HostProgram) -> Vec<Shape> {
        if !self.facts.has_inner_acc_loop() && !self.needs_block(work) {
            let team = if !gpu.lanes_progress_independently() && self.facts.spins { Group::Warp } else { Group::Solo };
            return vec![Shape { team, ..self }];
        }
        let mut choices = if self.facts.spins { Vec::new() } else { self.with_smaller_teams(work, host) };
        choices.push(Shape { team: Group::Block, ..self });
        choices
    }

    fn needs_block(&self, work: &Workload) -> bool {
        work.has_teams
            && (self.facts.block_memory || work.merges_in_order || work.merges_by_code || work.table_bytes.is_some())
    }

    /// A split nest with many short inner loops gives each team a warp, which needs no barriers.
    fn with_smaller_teams(&self, work: &Workload, host: &mut HostProgram) -> Vec<Shape> {
        let ([outer], true) = (&work.team_loops[..], work.allows_small_teams) else { return Vec::new() };
        let facts = &self.facts;
        let is_limited =
            work.thread_limit != Request::None || self.kind == RegionKind::Target && work.sizes.workers != 0;
        let is_visible = may_notice_small_team(facts, is_limited);
        if outer.among_threads || is_visible || self.needs_block(work) || work.reduces_arrays || work.is_incomplete {
            return Vec::new();
        }
        let (workers, lanes) = asked_acc_sizes(work, host);
        let asked = host.binary(Operator::Or, workers, lanes);
        let mut suits = if is_limited { host.constant(1) } else { host.binary(Operator::Equal, asked, 0) };
        let (mut longest, mut is_tiny) = (host.constant(0), true);
        for count in &work.inner_loops {
            is_tiny &= count.and_then(|count| host.known(count)).is_some_and(|count| count < WARP / 4);
            longest = count.map_or(longest, |count| host.max(longest, count));
        }
        if is_tiny {
            return vec![Shape { condition: suits, ..self.clone() }];
        }
        let Some(asked) = self.asked_teams(work, host).filter(|_| work.statements <= LARGEST_SMALL_TEAM) else {
            return Vec::new();
        };
        let usual = outer.iterations.unwrap_or_else(|| host.constant(MOST_TEAMS));
        let (teams, enough) = (host.or_else(asked, usual), host.times(Query::Multiprocessors, WARPS_TO_FILL));
        let are_many = host.less(enough, teams);
        suits = host.binary(Operator::And, suits, are_many);
        let are_short = host.less(longest, LONG_INNER_LOOP);
        vec![Shape { condition: host.binary(Operator::And, suits, are_short), team: Group::Warp, ..self.clone() }]
    }

    /// A loop over the grid, though it runs once, costs registers and keeps the assembler from treating a warp as one.
    /// So there is a kernel without it for launches that need none: before this one, if that `needs_general`.
    pub fn with_single_trip(
        self,
        work: &Workload,
        needs_general: bool,
        may_copy: bool,
        host: &mut HostProgram,
    ) -> Vec<Shape> {
        let repays_copy = may_copy && work.team_loops.iter().all(|it| it.holds_loops);
        let Some(is_covered) = (repays_copy || !needs_general).then(|| self.covers_loop(work, host)).flatten() else {
            return vec![self];
        };
        let condition = host.binary(Operator::And, self.condition, is_covered);
        let single = Shape { condition, is_single_trip: true, ..self.clone() };
        match host.known(is_covered) {
            Some(0) => vec![self],
            None if needs_general => vec![single, self],
            _ => vec![single],
        }
    }

    /// Whether a launch has a hardware thread for each piece of the only loop among teams.
    fn covers_loop(&self, work: &Workload, host: &mut HostProgram) -> Option<Value> {
        let [it] = &work.team_loops[..] else { return None };
        let is_plain = !(work.is_incomplete || work.reduces || work.has_light_loop || self.has_stack || it.has_scan);
        let mut requests = work.num_threads.iter().chain([&work.thread_limit]);
        let has_one_size = (work.num_threads.len() == 1 || work.num_threads.iter().all(|it| *it == Request::None))
            && !(requests.any(|it| *it == Request::Unknown) || self.facts.needs(Ambient::Context));
        (work.has_teams && is_plain && !work.is_bound_by_heap && has_one_size && it.chunk.is_none()).then_some(())?;
        // The block's true size is known only once the kernel has been chosen, but any kernel can have the usual one.
        let fewest_threads = match (self.team, self.thread) {
            _ if work.is_staged => host.constant(STAGING_BLOCK),
            (Group::Solo, _) => host.constant(1),
            (Group::Block, Group::Solo) if it.among_threads && !it.holds_lanes => match self.kind {
                RegionKind::Target => {
                    let size = self.openmp_team(work, host);
                    host.min(size, USUAL_BLOCK)
                }
                _ => host.constant(WARP),
            },
            _ => return None,
        };
        let (needed, asked) = (self.teams_for(it, fewest_threads, host)?, self.asked_teams(work, host)?);
        let most = host.or_else(asked, MOST_TEAMS);
        let is_short = host.less(most, needed);
        Some(host.binary(Operator::Equal, is_short, 0))
    }

    /// 0 if the number is free, and `None` if only the kernel knows it.
    fn asked_teams(&self, work: &Workload, host: &mut HostProgram) -> Option<Value> {
        match work.num_teams {
            _ if self.kind == RegionKind::AccSerial => Some(host.constant(1)),
            Request::None => {
                let asked = host.or_else(i64::from(work.sizes.gangs), Query::RequestedTeams);
                if self.kind == RegionKind::Target || !self.facts.team_loop {
                    return Some(asked);
                }
                let default = host.or_else(i64::from(work.sizes.default_gangs), Query::DefaultGangs);
                Some(host.or_else(asked, default))
            }
            Request::Known(teams) => Some(teams),
            Request::Unknown => None,
        }
    }

    pub fn grid(&self, work: &Workload, host: &mut HostProgram) -> Grid {
        let is_openmp = self.kind == RegionKind::Target;
        let is_alone = !work.has_teams || self.kind == RegionKind::AccSerial;
        let team_width = if self.team == Group::Solo { 1 } else { WARP };
        let (mut max_threads, mut has_launch_bounds, mut fitted) = (LARGEST_BLOCK, false, None);
        let (mut fills_block, mut team_size) = (false, None);
        let threads = match self.team {
            _ if work.is_staged => {
                // Bounds for twice the size leave registers for two blocks.
                (max_threads, has_launch_bounds, fills_block) = (2 * STAGING_BLOCK, true, true);
                host.constant(STAGING_BLOCK)
            }
            Group::Block if is_openmp => {
                let threads = whole_warps(*team_size.insert(self.openmp_team(work, host)), host);
                let asked =
                    work.num_threads.iter().chain([&work.thread_limit]).filter_map(|it| constant(*it, host)).max();
                if let (Some(limit @ 1..), Group::Solo) = (constant(work.thread_limit, host), self.thread) {
                    max_threads = LARGEST_BLOCK.min(limit.cast_unsigned().next_multiple_of(WARP as u64).cast_signed());
                    fills_block = limit % WARP == 0 && !self.facts.needs(Ambient::Context);
                }
                has_launch_bounds = self.thread == Group::Solo && asked.is_some_and(|asked| asked > USUAL_BLOCK);
                threads
            }
            Group::Block => {
                let (threads, used) = self.openacc_block(work, host);
                fitted = Some(used);
                threads
            }
            // The results of `teams` are combined by whole warps.
            _ if is_alone => host.constant(if work.reduces { WARP } else { team_width }),
            _ => {
                max_threads = SMALL_BLOCK;
                host.min(SMALL_BLOCK, Query::MaxThreads)
            }
        };
        let mut layout = Layout {
            team: self.team,
            thread: self.thread,
            teams: TeamCount::AtMostOneEach(host.constant(1)),
            max_threads: max_threads as u32,
            has_launch_bounds,
            fills_block,
            is_openmp,
            has_stack: self.has_stack,
            lead: if let [only] = &work.team_loops[..] { only.lead } else { None },
            one_iteration_each: false,
            one_batch_each: false,
            covers_loops: false,
            merges_tables: work.table_bytes.is_some() && !is_alone,
            is_single_trip: self.is_single_trip && !self.has_stack,
        };
        if is_alone {
            let few_threads = Some(if self.team == Group::Block { LARGEST_BLOCK } else { team_width } as u64);
            return Grid { layout, threads, blocks: host.constant(1), fitted, few_threads };
        }
        let in_block = match self.team {
            Group::Block => host.constant(1),
            _ => host.binary(Operator::Divide, threads, team_width),
        };
        let active = team_size.map_or(threads, |size| host.min(size, threads));
        let resident = host.times(Query::ResidentBlocks, in_block);
        let (usual, covers_loops) = self.usual_teams(work, active, resident, host);
        let mut asked = self.asked_teams(work, host);
        // Each team has results to hand in, which takes far longer than a few iterations.
        if work.reduces && work.may_merge_teams && work.num_teams != Request::None {
            asked = asked.map(|asked| host.min(asked, resident));
        }
        let teams = asked.map_or(resident, |asked| host.or_else(asked, usual));
        let mut blocks = host.divide_up(teams, in_block);
        layout.covers_loops = covers_loops && asked.and_then(|asked| host.known(asked)) == Some(0);
        if covers_loops && work.num_teams == Request::None {
            (layout.one_iteration_each, layout.one_batch_each) = (!work.has_light_loop, work.has_light_loop);
        }
        layout.teams = match asked {
            None => TeamCount::Several(None),
            Some(asked) if self.has_stack || work.merges_in_order || work.is_bound_by_heap => {
                if self.has_stack || work.merges_in_order {
                    blocks = host.min(blocks, Query::ResidentBlocks);
                }
                let launched = host.times(Query::Blocks, in_block);
                let free = host.min(launched, usual);
                TeamCount::Several(Some(host.or_else(asked, free)))
            }
            Some(_) if self.team == Group::Block => TeamCount::OneForEachBlock,
            Some(_) => TeamCount::AtMostOneEach(teams),
        };
        Grid { layout, threads, blocks, fitted, few_threads: None }
    }

    /// The number of teams where the program leaves it open, and whether that is one for each piece of work.
    fn usual_teams(&self, work: &Workload, threads: Value, resident: Value, host: &mut HostProgram) -> (Value, bool) {
        if !self.facts.team_loop {
            let teams = match self.kind {
                RegionKind::Target if self.facts.parallel => host.times(Query::Multiprocessors, 4),
                RegionKind::Target => host.query(Query::Multiprocessors),
                _ => host.constant(1),
            };
            return (teams, false);
        }
        let wishes: Option<Vec<_>> = work.team_loops.iter().map(|it| self.teams_for(it, threads, host)).collect();
        let wishes = wishes.filter(|wishes| !wishes.is_empty());
        let covers_loops = wishes.is_some() && !work.reduces && !self.has_stack;
        let one = host.constant(1);
        let wanted = wishes.map(|wishes| wishes.into_iter().fold(one, |a, b| host.max(a, b)));
        let most = match (wanted, &work.team_loops[..]) {
            _ if covers_loops => host.constant(MOST_TEAMS),
            _ if work.merges_in_order || work.has_costly_copies => host.times(Query::Multiprocessors, 2),
            (Some(wanted), [it]) if it.is_plane_stencil && !work.reduces_arrays && !self.has_stack => {
                let for_one_wave = host.times(resident, TILES_IN_A_WAVE);
                let waves = host.binary(Operator::Divide, wanted, for_one_wave);
                let waves = host.max(waves, 1);
                host.times(waves, resident)
            }
            _ => resident,
        };
        (host.min(wanted.unwrap_or(most), most), covers_loops && !work.is_bound_by_heap)
    }

    /// How many teams give each participant one piece of the loop.
    fn teams_for(&self, it: &TeamLoop, threads: Value, host: &mut HostProgram) -> Option<Value> {
        if let Some(chunk) = it.chunk {
            return Some(host.divide_up(it.iterations?, chunk));
        }
        let hardware = match self.team {
            Group::Solo => host.constant(1),
            Group::Warp => host.constant(WARP),
            Group::Block => threads,
        };
        let among_lanes = it.among_lanes && !it.holds_lanes;
        let by_warps =
            if self.kind == RegionKind::Target { self.thread == Group::Warp && !among_lanes } else { it.holds_lanes };
        Some(match () {
            _ if it.among_threads && by_warps && self.team == Group::Block => {
                let warps = host.binary(Operator::Divide, threads, WARP);
                host.divide_up(it.iterations?, warps)
            }
            _ if it.among_threads || self.team == Group::Solo || (among_lanes && self.team == Group::Warp) => {
                host.divide_up(it.tiles?, hardware)
            }
            _ => it.iterations?,
        })
    }

    /// A block's size where the program leaves it open. An inner loop's iteration takes `width` hardware threads.
    fn usual_block(&self, work: &Workload, width: i64, host: &mut HostProgram) -> Value {
        let mut size = host.constant(USUAL_BLOCK);
        match (&work.team_loops[..], &work.inner_loops[..]) {
            _ if work.is_incomplete => {}
            ([TeamLoop { among_threads: true, holds_lanes: false, tiles: Some(tiles), .. }], []) => {
                let enough = host.times(Query::Multiprocessors, 4 * USUAL_BLOCK);
                let is_little = host.less(*tiles, enough);
                let mut small = host.constant(SMALL_BLOCK);
                // Each multiprocessor has a cache and a queue of loads of its own, so even a few warps are spread out.
                if !work.reduces && work.num_teams == Request::None {
                    let share = host.divide_up(*tiles, Query::Multiprocessors);
                    let share = host.max(share, 1);
                    let warps = host.round_up(share, WARP);
                    small = host.min(small, warps);
                }
                size = host.select(is_little, small, USUAL_BLOCK);
            }
            ([] | [TeamLoop { among_threads: false, .. }], [Some(count)]) => {
                let needed = host.times(*count, width);
                let needed = host.max(needed, WARP);
                // With a warp for each thread, a team of the usual size would have only a few.
                let mut most = host.constant(if work.has_teams && width == 1 { USUAL_BLOCK } else { LARGEST_BLOCK });
                if let [TeamLoop { iterations: Some(teams), .. }] = work.team_loops[..] {
                    let enough = host.times(Query::Multiprocessors, LARGEST_BLOCK / USUAL_BLOCK);
                    let are_few = host.less(teams, enough);
                    most = host.select(are_few, LARGEST_BLOCK, most);
                }
                size = host.min(needed, most);
            }
            _ => {}
        }
        size
    }

    /// In hardware threads.
    fn openmp_team(&self, work: &Workload, host: &mut HostProgram) -> Value {
        if !self.facts.parallel {
            return host.constant(WARP);
        }
        let width = if self.thread == Group::Warp { WARP } else { 1 };
        let usual = self.usual_block(work, width, host);
        let limit = match work.thread_limit {
            Request::Known(limit) => host.or_else(limit, Query::RequestedThreads),
            Request::None | Request::Unknown => host.query(Query::RequestedThreads),
        };
        let limit = host.times(limit, width);
        // `thread_limit` is only an upper bound, unless the program may count on it, or has fixed its number of teams.
        let facts = &self.facts;
        let is_bound = facts.team_loop && work.num_teams == Request::None && !(facts.asks || facts.barrier);
        let unasked = if is_bound { usual } else { host.or_else(limit, usual) };
        let mut size = if work.is_incomplete { unasked } else { host.constant(1) };
        for request in &work.num_threads {
            let wanted = match *request {
                Request::None => unasked,
                Request::Known(threads) => {
                    let wanted = host.times(threads, width);
                    host.or_else(wanted, unasked)
                }
                Request::Unknown => host.constant(LARGEST_BLOCK),
            };
            size = host.max(size, wanted);
        }
        let limit = host.or_else(limit, LARGEST_BLOCK);
        let size = host.min(size, limit);
        host.max(size, 1)
    }

    fn openacc_block(&self, work: &Workload, host: &mut HostProgram) -> (Value, Fitted) {
        let Facts { worker_loop, vector_loop, .. } = self.facts;
        let none = host.constant(0);
        let (asked_workers, asked_vector_length) = asked_acc_sizes(work, host);
        let (workers, lanes) = (if worker_loop { asked_workers } else { none }, asked_vector_length);
        let usual = if self.facts.has_inner_acc_loop() { self.usual_block(work, 1, host) } else { host.constant(WARP) };
        let lanes = match (worker_loop, vector_loop) {
            (true, true) => host.or_else(lanes, WARP),
            (false, true) => host.or_else(lanes, usual),
            (_, false) => host.constant(1),
        };
        let usual_workers = if worker_loop { host.divide_up(usual, lanes) } else { host.constant(1) };
        let workers = host.or_else(workers, usual_workers);
        let (few_workers, few_lanes) = (host.min(workers, LARGEST_BLOCK), host.min(lanes, LARGEST_BLOCK));
        let size = host.times(few_workers, few_lanes);
        let size = host.min(size, if self.facts.accumulates { USUAL_BLOCK } else { LARGEST_BLOCK });
        let threads = whole_warps(size, host);
        let lanes = host.min(lanes, threads);
        let room = host.binary(Operator::Divide, threads, lanes);
        let workers = if worker_loop { host.min(workers, room) } else { none };
        (
            threads,
            Fitted {
                workers,
                vector_length: if vector_loop { lanes } else { none },
                asked_workers,
                asked_vector_length,
            },
        )
    }
}

fn asked_acc_sizes(work: &Workload, host: &mut HostProgram) -> (Value, Value) {
    let workers = host.or_else(i64::from(work.sizes.workers), Query::RequestedThreads);
    (workers, host.or_else(i64::from(work.sizes.lanes), Query::RequestedLanes))
}

fn whole_warps(threads: Value, host: &mut HostProgram) -> Value {
    let threads = host.round_up(threads, WARP);
    host.min(threads, Query::MaxThreads)
}

fn constant(request: Request, host: &HostProgram) -> Option<i64> {
    if let Request::Known(value) = request { host.known(value) } else { None }
}

/// Whether the `simd` loops are long enough for a warp each, and a block has a warp for each thread asked for.
fn lanes_pay(work: &Workload, host: &mut HostProgram) -> Value {
    let mut pays = host.constant(work.is_incomplete.into());
    for count in &work.simd_loops {
        let is_long = match *count {
            Some(count) if work.team_loops.iter().all(|it| it.iterations != Some(count) || !it.among_lanes) => {
                host.less(FEWEST_ITERATIONS - 1, count)
            }
            _ => host.constant(1),
        };
        pays = host.binary(Operator::Or, pays, is_long);
    }
    for request in &work.num_threads {
        let fits = match *request {
            Request::None => continue,
            Request::Known(threads) => host.less(threads, USUAL_BLOCK / WARP + 1),
            Request::Unknown => host.constant(0),
        };
        pays = host.binary(Operator::And, pays, fits);
    }
    pays
}
