//! Finds the scope of each item, the end of each loop, and the body of each construct.

use super::classify::{Kind, LoopForm, classify};
use super::{Extent, Item, Program};
use crate::directive::{Association, Directive, Model};
use crate::parse::{Parsed, parse};
use crate::text;
use crate::unit::{Scope, ScopeKind, Statement, Unit};

pub fn nest(unit: &mut Unit, mut items: Vec<Item>) -> Program {
    for item in &mut items {
        let is_enabled = |model| if model == Model::OpenAcc { unit.options.openacc } else { unit.options.openmp };
        let text = if item.model.is_some() { String::new() } else { text::squeeze(&item.text.string) };
        let at = item.text.place(item.text.string.len() - item.text.string.trim_start().len());
        unit.statements.push(Statement { text, at });
        // `-fstdpar` turns on GCC's OpenACC, but not the user's directives.
        if item.model == Some(Model::OpenAcc) && !is_enabled(Model::OpenAcc) && unit.options.stdpar {
            item.replacement = Some(Vec::new());
        }
        item.kind = if item.model.is_some_and(is_enabled) { Kind::Directive } else { Kind::Other };
    }
    find_scopes(unit, &mut items);
    let mut nester = Nester { unit, program: Program { items, extents: Vec::new() }, open: Vec::new() };
    (0..nester.program.items.len()).for_each(|n| nester.visit(n));
    nester.close_all(nester.program.items.len());
    nester.program
}

/// Also pairs each `do` and `block` with its end.
fn find_scopes(unit: &mut Unit, items: &mut [Item]) {
    // For each open scope, whether `contains` was seen and how many interface blocks are open.
    let mut scopes = vec![(0, true, 0u32)];
    let (mut loops, mut blocks): (Vec<(usize, Option<u32>)>, _) = (Vec::new(), Vec::new());
    for n in 0..items.len() {
        let (scope, contains, interfaces) = *scopes.last().expect("the file's scope stays");
        items[n].scope = scope;
        if items[n].model.is_some() {
            continue;
        }
        let kind = classify(&unit.statements[n].text, contains || interfaces > 0, interfaces > 0);
        let begun = match &kind {
            Kind::BeginScope { kind, name, is_pure } => Some((*kind, name.clone(), *is_pure)),
            _ => (scope == 0).then(|| (ScopeKind::MainProgram, String::new(), false)),
        };
        if let Some((kind, name, is_pure)) = begun {
            items[n].scope = unit.scopes.len();
            scopes.push((unit.scopes.len(), false, 0));
            unit.scopes.push(Scope { kind, name, parent: Some(scope), is_pure });
        }
        let (_, contains, interfaces) = scopes.last_mut().expect("the file's scope stays");
        match kind {
            Kind::EndScope => {
                scopes.pop();
                loops.clear();
            }
            Kind::Contains | Kind::EndType => *contains = kind == Kind::Contains,
            Kind::BeginInterface => *interfaces += 1,
            Kind::EndInterface => *interfaces = interfaces.saturating_sub(1),
            Kind::Do { terminal, .. } => loops.push((n, terminal)),
            Kind::Block => blocks.push(n),
            Kind::EndBlock => blocks.pop().into_iter().for_each(|first| items[first].end = Some(n)),
            Kind::EndDo => loops.pop().into_iter().for_each(|(first, _)| items[first].end = Some(n)),
            _ => {}
        }
        let label = items[n].label;
        while let Some((first, _)) = loops.pop_if(|(_, terminal)| terminal.is_some() && *terminal == label) {
            items[first].end = Some(n);
        }
        items[n].kind = kind;
    }
}

struct Nester<'a, 'b> {
    unit: &'a mut Unit<'b>,
    program: Program,
    /// The open constructs, each with its last item unless only an `end` directive can tell.
    open: Vec<(usize, Option<usize>)>,
}

impl Nester<'_, '_> {
    fn visit(&mut self, n: usize) {
        while self.open.pop_if(|(_, last)| last.is_some_and(|last| last < n)).is_some() {}
        let item = &mut self.program.items[n];
        item.construct = self.open.last().map(|&(index, _)| index);
        match (&item.kind, item.model) {
            (Kind::EndScope | Kind::Contains, _) if self.unit.scopes[item.scope].kind != ScopeKind::Interface => {
                self.close_all(n);
            }
            (Kind::Directive, Some(model)) => match parse(self.unit, model, &item.text) {
                Parsed::Begin(directive) => self.begin(n, *directive),
                Parsed::End(name, clauses) => self.end(n, model, name, clauses),
                Parsed::Other => {}
            },
            _ => {}
        }
    }

    fn begin(&mut self, n: usize, mut directive: Directive) {
        let items = &self.program.items;
        (directive.parent, directive.scope) = (items[n].construct, items[n].scope);
        // One of the other model, or one that transforms the loop, may come between.
        let next = (n + 1..items.len()).find(|&next| items[next].model.is_none());
        let last = match (directive.association, next.map(|next| &items[next])) {
            (Association::Declaration | Association::Standalone, _) => Some(n),
            (Association::Block, Some(Item { kind: Kind::Block, end, .. }))
                if directive.model == Model::OpenMp && next == Some(n + 1) =>
            {
                *end
            }
            (Association::Block, _) => None,
            (Association::Loop, Some(Item { kind: Kind::Do { .. }, end: Some(end), .. })) => Some(*end),
            (Association::Statement, Some(_)) => {
                next.map(|next| (next + usize::from(directive.clause("capture").is_some())).min(items.len() - 1))
            }
            _ => {
                if directive.model == Model::OpenAcc {
                    let wanted = if directive.association == Association::Loop { "a `do` loop" } else { "a statement" };
                    self.unit.error(directive.at, format!("{wanted} must follow `{}`", directive.title()));
                }
                Some(n)
            }
        };
        directive.body = n + 1..last.unwrap_or(n) + 1;
        directive.nested_loops = nested_loops(items, next.unwrap_or(n));
        self.open.push((self.unit.directives.len(), last));
        self.unit.directives.push(directive);
        self.program.extents.push(Extent { written: Some(n), first: n, last: last.unwrap_or(n), end_clauses: None });
    }

    fn end(&mut self, n: usize, model: Model, name: &str, clauses: String) {
        let directives = &self.unit.directives;
        let just_ended = |wanted: &str| {
            let ends_here = |&index: &usize| {
                let extent = &self.program.extents[index];
                let is_unfinished = extent.end_clauses.is_none() && !self.open.iter().any(|&(it, _)| it == index);
                let mut between = self.program.items.get(extent.last + 1..n).unwrap_or_default().iter();
                is_unfinished && between.all(|item| item.model.is_some_and(|other| other != model))
            };
            (0..directives.len()).rev().find(|index| directives[*index].is(model, wanted) && ends_here(index))
        };
        let open = self.open.iter().rposition(|&(index, last)| last.is_none() && directives[index].is(model, name));
        let at = self.unit.statements[n].at;
        let index = match (just_ended(name).filter(|&it| directives[it].body.end > directives[it].body.start), open) {
            (Some(index), _) => index,
            (None, Some(depth)) => {
                let index = self.open[depth].0;
                self.close_from(depth + 1, n);
                self.open.pop();
                self.unit.directives[index].body.end = n;
                index
            }
            _ if model == Model::OpenMp => return,
            _ => match just_ended(&format!("{name} loop")) {
                Some(index) => {
                    self.unit.extension(at, format!("`end {name}` is taken for `end {name} loop`"));
                    self.program.items[n].replacement = Some(Vec::new());
                    index
                }
                None if self.unit.has_errors() => return,
                None => {
                    self.unit.error(at, format!("there is no `acc {name}` for this to end"));
                    return;
                }
            },
        };
        let extent = &mut self.program.extents[index];
        (extent.last, extent.end_clauses) = (n, Some(clauses));
        if model == Model::OpenAcc && name == "loop" {
            self.unit.extension(at, "`end loop` is no directive, and is ignored");
            self.program.items[n].replacement = Some(Vec::new());
        }
    }

    fn close_all(&mut self, n: usize) {
        self.close_from(0, n);
    }

    /// Gives up on constructs that should have ended before item `n`.
    fn close_from(&mut self, depth: usize, n: usize) {
        for (index, _) in self.open.split_off(depth).into_iter().filter(|(_, last)| last.is_none()) {
            let directive = &mut self.unit.directives[index];
            directive.body.end = n;
            if directive.model == Model::OpenAcc {
                let (at, title, name) = (directive.at, directive.title(), directive.name.clone());
                self.unit.error(at, format!("this `{title}` has no end")).help(format!("add `!$acc end {name}`"));
            }
        }
    }
}

fn nested_loops(items: &[Item], first: usize) -> usize {
    let is_counted = |n: usize| matches!(items[n].kind, Kind::Do { form: LoopForm::Counted, .. });
    let inner = |&outer: &usize| {
        let (end, inner_end) = (items[outer].end?, items.get(outer + 1)?.end?);
        (is_counted(outer + 1) && inner_end + 1 >= end).then_some(outer + 1)
    };
    std::iter::successors(Some(first).filter(|&first| is_counted(first)), inner).count()
}
