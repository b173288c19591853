//! Expands a loop: decides who takes part, and brings their results together again.

use std::collections::BTreeMap;

use heddle_analysis::facts::{has_scan, is_among_teams, wants_lanes};
use heddle_ir::analysis::{VarSet, assigned_vars, live_inside};
use heddle_ir::{Ambient, Combiner, Loop, Op, Operand, Pure, Reduction, Schedule, Sharing, Stmt, Target, Var, walk};
use heddle_target::WARP;

use super::group::Member;
use super::iterations::{Level, Plan};
use super::reduce::{Reductions, Scalar};
use super::uniform::Hazards;
use super::{Expander, Group};

impl Expander<'_, '_> {
    pub(super) fn shared_loop(&mut self, stmt: &Stmt, it: &Loop, live_after: &VarSet) {
        let (whole, part) = (self.nesting.group, self.participant(it));
        let facts = self.facts_of(stmt);
        let live = live_inside(self.source, stmt, live_after);
        let mut reductions = self.read_reductions(stmt, &live);
        let parts = self.member(part, whole);
        let plan = self.plan(it, parts, part != whole);
        self.program.note_loop(stmt.location, it, whole, part);

        let mut escaping = if part == whole { Vec::new() } else { escaping_vars(stmt, live_after) };
        let implied = self.imply_reductions(it, &mut escaping, &live.on_entry, &mut reductions);
        let flags: BTreeMap<_, _> = escaping.iter().map(|var| (*var, self.variable(Operand::bool(false)))).collect();
        let inner = if part == whole { self.nesting.clone() } else { self.in_group(part) };
        let inner = self.narrowed(part, facts.reads, facts.effects, |this| {
            this.within(inner, |this| {
                let code = this.aside(|this| this.participate(stmt, it, &plan, &reductions));
                this.append_noting_assignments(code, &flags);
                this.nesting.clone()
            })
        });

        self.location = stmt.location;
        let among_teams = is_among_teams(it);
        match &it.sharing {
            Sharing::OpenMp(clauses) if clauses.workshare.is_some() => {
                self.finish_among_threads(&reductions, &inner, parts, among_teams)
            }
            _ => {
                self.finish_reductions(&reductions, &inner, parts, among_teams);
            }
        }
        implied.into_iter().for_each(|(var, total)| self.assign(var, total));
        flags.into_iter().for_each(|(var, flag)| self.take_from_assigner(var, flag));
        self.finish_construct(&it.finish, inner, Operand::bool(true));
    }

    /// The group that runs one iteration.
    fn participant(&mut self, it: &Loop) -> Group {
        let group = self.nesting.group;
        match &it.sharing {
            Sharing::OpenMp(_) if group == Group::Warp && wants_lanes(it) && !self.facts(&it.body).simd => Group::Solo,
            Sharing::OpenAcc(levels) if levels.vector => Group::Solo,
            Sharing::OpenAcc(levels) if levels.worker && self.facts(&it.body).vector_loop => group.min(Group::Warp),
            Sharing::OpenAcc(levels) if levels.worker => Group::Solo,
            _ => group,
        }
    }

    fn plan(&mut self, it: &Loop, parts: Member, narrows: bool) -> Plan {
        let team =
            |this: &Self| Member { index: this.ambient(Ambient::TeamNum), count: this.ambient(Ambient::NumTeams) };
        let mut plan = Plan::default();
        match &it.sharing {
            Sharing::OpenMp(clauses) => {
                let has_tiles = self.kernel.as_ref().is_some_and(|kernel| kernel.layout.covers_loops);
                plan.scans_over_grid =
                    has_tiles && has_scan(it) && is_among_teams(it) && self.nesting.group == Group::Solo;
                plan.ordered = clauses.ordered && clauses.workshare.is_some();
                if let Some(mut schedule) = clauses.distribute {
                    // Dealing out single iterations needs every team to have as many threads as the others.
                    if schedule == Schedule::Any && clauses.workshare.is_some() && self.nesting.threads_vary {
                        schedule = Schedule::Even;
                    }
                    plan.levels.push(self.level(team(self), schedule));
                }
                if let Some(schedule) = clauses.workshare {
                    plan.levels.push(self.level(self.thread(), schedule));
                }
                let has_phases = it.independent_if.is_some() || it.body.iter().any(|stmt| stmt.op == Op::LaneBarrier);
                if let Some(safe) = clauses.simd.filter(|safe| narrows && (*safe != u32::MAX || has_phases)) {
                    let lanes = Operand::i64(i64::from(safe).min(WARP.into()));
                    plan.safe_lanes =
                        Some(it.independent_if.map_or(lanes, |it| self.select(it, lanes, Operand::i64(1))));
                }
            }
            Sharing::OpenAcc(levels) if levels.gang => plan.levels.push(self.level(team(self), Schedule::Any)),
            _ => {}
        }
        if narrows {
            plan.levels.push(self.level(parts, Schedule::Any));
        }
        for axis in &it.axes {
            let [first, step, count] = [axis.first, axis.step, axis.count].map(|operand| self.snapshot(operand));
            plan.axes.push(heddle_ir::Axis { first, step, count, ..*axis });
        }
        plan
    }

    fn level(&mut self, member: Member, schedule: Schedule) -> Level {
        let schedule =
            if let Schedule::Chunks(size) = schedule { Schedule::Chunks(self.snapshot(size)) } else { schedule };
        Level { index: self.wide(member.index), count: self.wide(member.count), schedule }
    }

    fn participate(&mut self, stmt: &Stmt, it: &Loop, plan: &Plan, reductions: &Reductions) {
        let live = &reductions.live_at_ends;
        self.place_objects_of(stmt);
        self.begin_reductions(reductions);
        self.list(&it.start, &live[0]);
        let facts = self.facts(&it.body);
        self.hazards.include(Hazards::of(facts.reads, facts.effects));
        let before = self.hazards;
        // Without lanes, whole iterations run in order.
        let is_needed = |stmt: &&Stmt| stmt.op != Op::LaneBarrier || plan.safe_lanes.is_some();
        let body: Vec<_> = it.body.iter().filter(is_needed).cloned().collect();
        let keeps_scans = std::mem::replace(&mut self.keeps_scans, plan.scans_over_grid);
        let body = self.aside(|this| this.list(&body, &live[1]));
        self.keeps_scans = keeps_scans;
        self.hazards.include(before);
        self.location = stmt.location;
        if let Some(had_last) = self.iterate(it, plan, &body) {
            let before = self.hazards;
            self.when(had_last, |this| this.list(&it.last, &live[2]));
            self.hazards.include(before);
        }
    }

    /// A variable that is being reduced around the loop or within it is reduced by the loop too, though no clause
    /// says so: OpenACC programs rely on that. Returns each such variable, with the one that receives its total.
    fn imply_reductions(
        &mut self,
        it: &Loop,
        escaping: &mut Vec<Var>,
        live: &VarSet,
        reductions: &mut Reductions,
    ) -> Vec<(Var, Var)> {
        if !matches!(it.sharing, Sharing::OpenAcc(_)) {
            return Vec::new();
        }
        let mut combiners: BTreeMap<Var, Combiner> = self.nesting.reducing.iter().copied().collect();
        walk(&it.body, &mut |stmt| {
            for reduction in stmt.reductions() {
                if let Reduction::Scalar { combiner, target: Target::Var(var), .. } = *reduction {
                    combiners.insert(var, combiner);
                }
            }
        });
        let mut implied = Vec::new();
        escaping.retain(|&private| {
            let Some(&combiner) = combiners.get(&private).filter(|_| live.contains(private)) else { return true };
            let total = self.variable(private.into());
            reductions.scalars.push(Scalar { combiner, private, target: Target::Var(total), is_public: false });
            implied.push((private, total));
            false
        });
        implied
    }

    fn append_noting_assignments(&mut self, code: Vec<Stmt>, flags: &BTreeMap<Var, Var>) {
        for stmt in code {
            let assigned: Vec<_> = stmt.results.iter().filter_map(|var| flags.get(var)).collect();
            self.code.block.push(stmt);
            assigned.into_iter().for_each(|flag| self.assign(*flag, Operand::bool(true)));
        }
    }

    /// Gives the whole group the value of one thread that assigned the variable, if any did.
    fn take_from_assigner(&mut self, var: Var, assigned: Var) {
        let group = self.nesting.group;
        let thread = self.member(Group::Solo, group).index;
        let mut votes = [(Combiner::Max, self.select(assigned.into(), thread, Operand::i32(-1)))];
        self.all_reduce(Group::Solo, group, &mut votes);
        let winner = self.binary(Pure::Max, votes[0].1, Operand::i32(0));
        self.broadcast(group, winner, &[var]);
    }
}

/// The variables that the loop's participants assign for the code after it.
fn escaping_vars(stmt: &Stmt, live_after: &VarSet) -> Vec<Var> {
    let Op::Loop(it) = &stmt.op else { return Vec::new() };
    let mut vars: Vec<_> = [&it.start, &it.body, &it.last].into_iter().flat_map(|list| assigned_vars(list)).collect();
    vars.sort();
    vars.dedup();
    let own = [stmt.bound_vars(), stmt.target_vars()].concat();
    vars.retain(|var| live_after.contains(*var) && !own.contains(var));
    vars
}
