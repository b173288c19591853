//! The locality that Fortran implies for a variable of `do concurrent` that has none stated.
//!
//! An iteration may use such a variable only if it has defined it itself, or no other iteration does. After the loop it
//! has a value only if at most one iteration defined it. So what the iterations write apart is shared, and what they
//! write at the same place needs a copy for each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::classify::{self, Kind};
use super::concurrent::Header;
use super::{Program, declarations};
use crate::text::{self, leading_name, parenthesized};
use crate::unit::Unit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Locality {
    /// It is written in place. A scalar must then be copied back from the device.
    Shared,
    Private {
        is_initialized: bool,
        /// The statements after which the original gets the copy's value.
        published_by: Vec<usize>,
    },
    /// With its operator.
    Reduced(String),
}

struct Write<'a> {
    item: usize,
    target: &'a str,
    /// Whether every iteration executes it.
    is_certain: bool,
    /// Whether it is an argument of a call, and may be only read.
    is_argument: bool,
}

struct Analysis<'a> {
    unit: &'a Unit<'a>,
    program: &'a Program,
    /// The `do` statement, and the items up to its end.
    first: usize,
    body: Range<usize>,
    writes: BTreeMap<&'a str, Vec<Write<'a>>>,
    /// For each variable, the loop's indices that its value depends on.
    sources: BTreeMap<&'a str, BTreeSet<&'a str>>,
    index_count: usize,
}

/// For the variables that need more than the defaults of a parallel loop, which are right for shared arrays.
pub fn infer(unit: &Unit, program: &Program, first: usize, header: &Header) -> Vec<(String, Locality)> {
    let body = first + 1..program.items[first].end.unwrap_or(first) + 1;
    let sources = header.axes.iter().map(|axis| (&*axis.index, BTreeSet::from([&*axis.index]))).collect();
    let mut analysis =
        Analysis { unit, program, first, body, writes: BTreeMap::new(), sources, index_count: header.axes.len() };
    analysis.find_writes();
    let names =
        analysis.writes.keys().filter(|name| !header.states(name) || header.shared.iter().any(|it| it == *name));
    let locality = |name: &&str| match header.states(name) {
        true => analysis.writes[name].iter().any(|write| !write.target.contains('(')).then_some(Locality::Shared),
        false => analysis.locality(name),
    };
    names.filter_map(|name| Some(((*name).to_owned(), locality(name)?))).collect()
}

/// The targets of the assignments in a loop's body.
pub fn assigned<'a>(unit: &'a Unit, body: Range<usize>) -> impl Iterator<Item = &'a str> {
    unit.statements[body]
        .iter()
        .filter_map(|it| classify::assignment(classify::action(&it.text)).map(|(target, _)| target))
}

impl<'a> Analysis<'a> {
    fn text(&self, n: usize) -> &'a str {
        &self.unit.statements[n].text
    }

    fn find_writes(&mut self) {
        let (unit, program) = (self.unit, self.program);
        let (mut depth, mut may_have_left, mut flows) = (0usize, false, Vec::new());
        for n in self.body.clone() {
            let statement = classify::split_construct_name(self.text(n)).1;
            let action = classify::action(statement);
            let is_certain = depth == 0 && !may_have_left && action.len() == statement.len();
            let mut add = |target: &'a str, is_argument| {
                if !self.is_inner(n, leading_name(target)) {
                    self.writes.entry(leading_name(target)).or_default().push(Write {
                        item: n,
                        target,
                        is_certain,
                        is_argument,
                    });
                }
            };
            if let Some((target, _)) = classify::assignment(action) {
                add(target, false);
                flows.push((leading_name(target), action));
            } else if let Some(call) = action.strip_prefix("call") {
                for (target, is_known) in written_arguments(unit, program, call) {
                    add(target, !is_known);
                    flows.push((leading_name(target), call));
                }
            } else if let Some((_, control)) = classify::loop_control(statement) {
                let axes = classify::concurrent_header(control).map_or(vec![control], |(it, _)| text::split(it, ','));
                flows.extend(axes.into_iter().map(|axis| (leading_name(axis), axis)));
            } else if let Some((pairs, _)) = statement.strip_prefix("associate").and_then(parenthesized) {
                flows.extend(text::split(pairs, ',').into_iter().map(|pair| (leading_name(pair), pair)));
            } else if action == "then"
                || statement.starts_with("select")
                || (statement.starts_with("where") && action.is_empty())
            {
                depth += 1;
            } else if ["endif", "endselect", "endwhere"].iter().any(|end| statement.starts_with(end)) {
                depth = depth.saturating_sub(1);
            }
            may_have_left |= action.starts_with("cycle") || action.starts_with("goto");
        }
        // Twice, for a value that an inner loop carries from a later statement to an earlier one.
        for &(name, statement) in flows.iter().chain(&flows) {
            let indices = self.indices_in(statement);
            self.sources.entry(name).or_default().extend(indices);
        }
    }

    /// Whether the name at item `n` is that of an entity of a construct inside the loop.
    fn is_inner(&self, n: usize, name: &str) -> bool {
        let is_around = |&m: &usize| self.program.items[m].end.is_some_and(|end| end >= n);
        let mut headers = (self.body.start..n).filter(is_around).filter_map(|m| Header::read(self.text(m)).ok());
        let is_associated = |m| self.text(m).contains("associate(") && self.text(m).contains(&format!("{name}=>"));
        headers.any(|header| header.local.iter().chain(&header.local_init).any(|it| it == name))
            || (self.body.start..n).any(is_associated)
            || declarations::find(self.unit, self.program, n, name).is_some_and(|it| it.item > self.first)
    }

    fn indices_in(&self, text: &str) -> BTreeSet<&'a str> {
        text::names(text, true).filter_map(|(_, name)| self.sources.get(name)).flatten().copied().collect()
    }

    /// Whether statement `n` may read the variable.
    fn reads(&self, n: usize, name: &str) -> bool {
        let statement = self.text(n);
        let action = classify::action(statement);
        let is_target = classify::assignment(action).is_some_and(|(target, _)| leading_name(target) == name);
        let is_index = classify::loop_control(statement).is_some_and(|(_, control)| leading_name(control) == name);
        mention_count(statement, name) > usize::from(is_target || is_index)
    }

    fn locality(&self, name: &str) -> Option<Locality> {
        let writes = &self.writes[name];
        let declaration = declarations::find(self.unit, self.program, self.first, name);
        let is_scalar = declaration.as_ref().is_some_and(|it| !it.is_array && !it.is_derived);
        let is_local = declarations::is_local(self.unit, self.program, self.first, name);
        let mentions = |range: Range<usize>| {
            range.filter(|&n| {
                self.program.items[n].scope >= self.program.items[self.first].scope
                    && mention_count(self.text(n), name) > 0
            })
        };
        let next = mentions(self.body.end..self.scope_end()).next();
        let is_read_next = next.is_some_and(|n| self.reads(n, name) && !self.is_scratch_at(n, name));
        let is_used_outside = !is_local
            || next.is_some()
            || declaration.is_some_and(|it| mentions(it.item + 1..self.first).any(|n| !self.is_scratch_at(n, name)));
        let private = |is_initialized, published_by| Some(Locality::Private { is_initialized, published_by });
        if !is_used_outside {
            return private(false, Vec::new());
        }
        if writes.iter().all(|write| write.is_argument) {
            return if is_scalar && writes.iter().all(|it| it.target == name) {
                private(true, Vec::new())
            } else {
                None
            };
        }
        let spread = |write: &Write| self.indices_in(&write.target[name.len()..]).len();
        let is_apart = |write: &Write| spread(write) == self.index_count || (spread(write) > 0 && !write.is_certain);
        if writes.iter().any(is_apart) {
            return None;
        }
        if let Some(operator) = self.reduction_operator(name) {
            return Some(Locality::Reduced(operator.into()));
        }
        if !self.body.clone().any(|n| self.reads(n, name)) {
            return writes.iter().any(|write| !write.target.contains('(')).then_some(Locality::Shared);
        }
        let is_certain = writes.iter().any(|write| write.is_certain);
        let is_overwritten = self.is_defined_first(self.body.clone(), name) && writes[0].is_certain;
        let is_seen = is_read_next
            || (!is_certain && (!is_local || self.is_repeated() && !self.is_defined_first(self.body.clone(), name)));
        private(!is_overwritten, writes.iter().filter(|_| is_seen).map(|write| write.item).collect())
    }

    fn scope_end(&self) -> usize {
        let scope = self.program.items[self.first].scope;
        let is_end = |&n: &usize| self.program.items[n].scope == scope && self.program.items[n].kind == Kind::EndScope;
        (self.first..self.program.items.len()).find(is_end).unwrap_or(self.body.end)
    }

    /// Whether a loop around this one may bring its values to earlier statements.
    fn is_repeated(&self) -> bool {
        self.program.items[..self.first]
            .iter()
            .any(|item| matches!(item.kind, Kind::Do { .. }) && item.end > Some(self.first))
    }

    /// Whether the first of these statements to mention the variable gives all of it a value.
    fn is_defined_first(&self, mut items: Range<usize>, name: &str) -> bool {
        items.find(|&n| mention_count(self.text(n), name) > 0).is_some_and(|n| {
            let target = classify::assignment(classify::action(self.text(n))).map(|(target, _)| target);
            let is_whole = |target: &str| target[name.len()..].chars().all(|c| "(:,)".contains(c));
            !self.reads(n, name) && target.is_some_and(|target| leading_name(target) == name && is_whole(target))
        })
    }

    /// Whether item `n` only declares the variable, or names it in a list of locals.
    fn is_scratch_at(&self, n: usize, name: &str) -> bool {
        Header::read(self.text(n)).is_ok_and(|header| header.local.iter().any(|it| it == name))
    }

    /// The operator, if the loop does nothing with the variable but `x = x op value`.
    fn reduction_operator(&self, name: &str) -> Option<&'static str> {
        let uses = self.body.clone().filter(|&n| mention_count(self.text(n), name) > 0);
        let is_atomic = |n: usize| self.program.items[n - 1].model.is_some();
        let mut operators = uses.map(|n| update_operator(self.text(n), name).filter(|_| !is_atomic(n)));
        let operator = operators.next()??;
        operators.all(|other| other == Some(operator)).then_some(operator)
    }
}

pub fn mention_count(statement: &str, name: &str) -> usize {
    classify::variables(statement).filter(|&it| it == name).count()
}

/// The arguments that a call may write, each with whether the subroutine's interface says so.
fn written_arguments<'a>(unit: &Unit, program: &Program, call: &'a str) -> Vec<(&'a str, bool)> {
    let designator = classify::designator(call);
    let Some((open, ..)) = text::nesting(designator).filter(|&(_, c, depth)| c == '(' && depth == 0).last() else {
        return Vec::new();
    };
    let arguments = text::split(parenthesized(&designator[open..]).map_or("", |(inside, _)| inside), ',');
    let written = |(position, argument): (usize, &'a str)| {
        let (keyword, actual) =
            classify::assignment(argument).map_or((None, argument), |(it, actual)| (Some(it), actual));
        let is_variable =
            actual.starts_with(|c: char| c.is_ascii_alphabetic()) && classify::designator(actual) == actual;
        let dummy = declarations::dummy(unit, program, &designator[..open], position, keyword);
        let is_read_only = dummy.as_ref().is_some_and(|it| it.has("intent(in)") || it.has("value"));
        (is_variable && !is_read_only).then(|| (actual, dummy.is_some_and(|it| it.has("intent(out)") || !it.is_array)))
    };
    arguments.into_iter().enumerate().filter_map(written).collect()
}

pub fn update_operator(statement: &str, name: &str) -> Option<&'static str> {
    let (target, value) =
        classify::assignment(classify::action(statement)).filter(|_| mention_count(statement, name) == 2)?;
    for function in ["max", "min", "iand", "ior", "ieor"] {
        if let Some((arguments, "")) = value.strip_prefix(function).and_then(parenthesized) {
            return text::split(arguments, ',').contains(&target).then_some(function);
        }
    }
    let has = |operator: &str| text::nesting(value).any(|(n, _, depth)| depth == 0 && value[n..].starts_with(operator));
    // The operator that binds least is the one that joins the whole value.
    let operator = [".eqv.", ".neqv.", ".or.", ".and.", "+", "-", "*"].into_iter().find(|operator| has(operator))?;
    let is_first = value
        .strip_prefix(target)
        .is_some_and(|rest| rest.starts_with(operator) || (operator == "+" && rest.starts_with('-')));
    let is_last = operator != "-" && value.strip_suffix(target).is_some_and(|rest| rest.ends_with(operator));
    let is_plain = operator != "*" || !(has("/") || has("**"));
    ((is_first || is_last) && is_plain).then_some(if operator == "-" { "+" } else { operator })
}
