//! Lays out a kernel's stacks, with room for the arrays whose sizes are known only at run time.
//!
//! Every hardware thread has the runtime's usual stack. On top of that, each gets room for its own arrays, and a
//! team's leader for the team's, so that large gang-private arrays cost memory for each gang and not for each lane.

use heddle_abi::launch::{Operator, Query, Value};
use heddle_analysis::facts::divides_team;
use heddle_analysis::survey::Survey;
use heddle_ir::{Ambient, FuncId, Machine, Op, Operand, Pure, Reduction, Stmt, Type};
use heddle_target::WARP;

use super::arrays::copies;
use super::{Expander, Group};
use crate::host::{Evaluator, HostProgram};
use crate::stack::{ALIGNMENT, FOR_UNKNOWN_SIZES};

/// A larger size is taken to be rubbish from a path that the kernel does not take, and gets no room.
const LARGEST_FOR_A_TEAM: i64 = 4 << 30;
const LARGEST_FOR_A_THREAD: i64 = 32 << 20;
/// For arrays whose sizes the host cannot work out, the leaders share this much, within the two limits.
const SPARE_FOR_ALL_TEAMS: i64 = 1 << 30;
const SPARE_FOR_A_TEAM: [i64; 2] = [8 << 20, 256 << 20];

/// The sizes of a stage's arrays. `None` is one that only the kernel knows.
#[derive(Default)]
pub struct ArraySizes {
    of_team: Vec<Option<Value>>,
    of_thread: Vec<Option<Value>>,
}

/// Bytes on top of the usual stack, each a multiple of its alignment.
#[derive(Clone, Copy, Default)]
pub struct ExtraStack {
    each_thread: Option<Value>,
    each_leader: Option<Value>,
}

impl ArraySizes {
    pub fn of(body: &[Stmt], evaluator: &mut Evaluator, survey: &Survey) -> ArraySizes {
        let mut sizes = ArraySizes::default();
        sizes.note(body, true, evaluator, survey);
        sizes
    }

    /// The arrays that a team gets from the heap by calling `allocate`, as gfortran's allocatable and automatic ones are.
    /// Only those whose sizes vary and are known to the host.
    pub fn on_heap(body: &[Stmt], allocate: FuncId, evaluator: &mut Evaluator) -> ArraySizes {
        let mut sizes = ArraySizes::default();
        for stmt in body.iter().filter(|stmt| !divides_team(&stmt.op)) {
            if stmt.callee() == Some(allocate) && stmt.args[2].as_int().is_none() {
                sizes.of_team.extend(evaluator.value(stmt.args[2]).map(Some));
            }
            let inner = stmt.blocks().into_iter().flat_map(|it| ArraySizes::on_heap(it, allocate, evaluator).of_team);
            sizes.of_team.extend(inner);
        }
        sizes
    }

    pub fn is_empty(&self) -> bool {
        self.of_team.is_empty() && self.of_thread.is_empty()
    }

    /// Whether only a block's leader has arrays, so that the other threads need no spare room.
    pub fn are_the_leaders(&self, team: Group) -> bool {
        team == Group::Block && self.of_thread.is_empty() && !self.of_team.is_empty() && !self.of_team.contains(&None)
    }

    fn list(&mut self, is_team: bool) -> &mut Vec<Option<Value>> {
        if is_team { &mut self.of_team } else { &mut self.of_thread }
    }

    fn note(&mut self, list: &[Stmt], is_team: bool, evaluator: &mut Evaluator, survey: &Survey) {
        for stmt in list {
            if stmt.op == Op::Allocate {
                self.list(is_team).push(evaluator.value(stmt.args[0]));
            } else if stmt.callee().is_some_and(|callee| survey.facts[callee].allocates) {
                self.list(is_team).push(None);
            }
            let is_team = is_team && !divides_team(&stmt.op);
            for reduction in stmt.reductions() {
                if let Reduction::Array { element, count, per_warp, .. } = *reduction
                    && count.as_int().is_none()
                {
                    let for_each = element.bytes() as i64 * copies(per_warp);
                    let bytes = evaluator.value(count).map(|count| evaluator.host.times(count, for_each));
                    self.list(is_team).push(bytes);
                }
            }
            stmt.blocks().into_iter().for_each(|inner| self.note(inner, is_team, evaluator, survey));
        }
    }

    pub fn extra_stack(&self, team: Group, blocks: Value, host: &mut HostProgram) -> ExtraStack {
        if team == Group::Solo {
            let sizes = self.of_team.iter().chain(&self.of_thread);
            return ExtraStack { each_thread: total(sizes, LARGEST_FOR_A_THREAD, host), each_leader: None };
        }
        let spare = (team == Group::Block && self.of_team.contains(&None)).then(|| {
            let share = host.binary(Operator::Divide, SPARE_FOR_ALL_TEAMS, blocks);
            let share = host.max(share, SPARE_FOR_A_TEAM[0]);
            host.min(share, SPARE_FOR_A_TEAM[1])
        });
        let spare = spare.or_else(|| self.are_the_leaders(team).then(|| host.constant(FOR_UNKNOWN_SIZES as i64)));
        ExtraStack {
            each_thread: total(&self.of_thread, LARGEST_FOR_A_THREAD, host),
            each_leader: total(self.of_team.iter().chain([&spare]), LARGEST_FOR_A_TEAM, host),
        }
    }
}

fn total<'a>(sizes: impl IntoIterator<Item = &'a Option<Value>>, most: i64, host: &mut HostProgram) -> Option<Value> {
    sizes.into_iter().flatten().fold(None, |sum, &bytes| {
        let (is_plausible, padded) =
            (host.binary(Operator::LessUnsigned, bytes, most), host.round_up(bytes, ALIGNMENT));
        let bytes = host.select(is_plausible, padded, 0);
        Some(sum.map_or(bytes, |sum| host.binary(Operator::Add, sum, bytes)))
    })
}

impl ExtraStack {
    pub fn for_block(self, team: Group, threads: Value, host: &mut HostProgram) -> Option<Value> {
        let leaders = if team == Group::Warp { host.divide_up(threads, i64::from(WARP)) } else { host.constant(1) };
        let parts = [(self.each_thread, threads), (self.each_leader, leaders)];
        let parts: Vec<_> = parts.into_iter().filter_map(|(bytes, count)| Some(host.times(bytes?, count))).collect();
        parts.into_iter().reduce(|a, b| host.binary(Operator::Add, a, b))
    }
}

impl Expander<'_, '_> {
    pub(super) fn begin_stack(&mut self) {
        let (ExtraStack { each_thread, each_leader }, team) = (self.kernel().extra_stack, self.kernel().layout.team);
        let base = self.argument(Type::Ptr, |host| host.query(Query::Stack));
        let mut bytes = self.argument(Type::I64, |host| match each_thread {
            Some(extra) => host.binary(Operator::Add, Query::StackBytes, extra),
            None => host.query(Query::StackBytes),
        });
        let [block, size, thread] = [Machine::BlockIndex, Machine::BlockSize, Machine::ThreadIndex].map(|query| {
            let number = self.hardware(query);
            self.wide(number)
        });
        let before = self.binary(Pure::Mul, block, size);
        let index = self.binary(Pure::Add, before, thread);
        let mut offset = self.binary(Pure::Mul, index, bytes);
        if let Some(extra) = each_leader {
            let extra = self.argument(Type::I64, |_| extra);
            let team_size = if team == Group::Warp { Operand::i64(WARP.into()) } else { size };
            let (teams_before, member) =
                (self.binary(Pure::DivUnsigned, index, team_size), self.binary(Pure::RemUnsigned, index, team_size));
            let leads = self.binary(Pure::Eq, member, Operand::i64(0));
            let (own, leaders) =
                (self.select(leads, extra, Operand::i64(0)), self.select(leads, Operand::i64(0), extra));
            let earlier = self.binary(Pure::Mul, teams_before, extra);
            let earlier = self.binary(Pure::Add, earlier, leaders);
            (offset, bytes) = (self.binary(Pure::Add, offset, earlier), self.binary(Pure::Add, bytes, own));
        }
        let top = self.value(Type::Ptr, Op::Pure(Pure::Offset), &[base, offset]);
        let end = self.binary(Pure::Offset, top, bytes);
        self.nesting.ambients.extend([
            (Ambient::StackTop, top),
            (Ambient::StackEnd, end),
            (Ambient::StackBytes, bytes),
        ]);
    }
}
