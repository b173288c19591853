//! `do concurrent` in a pure procedure, which both the host and the device may call.
//!
//! The loop is written twice, under a test of where it runs. The device's copy stays a plain loop, and the host's
//! becomes a region like any other.

use std::ops::Range;

use super::classify::{Kind, LoopForm};
use super::{Program, concurrent};
use crate::source::{Line, Source};
use crate::unit::Unit;
use crate::{Form, Options};

pub fn split_by_caller(source: &mut Source, form: Form, options: &Options) {
    let mut unit = Unit::new(source, options);
    let program = super::read(&mut unit, form);
    let mut loops: Vec<Range<usize>> = Vec::new();
    for (n, item) in program.items.iter().enumerate() {
        let is_outermost = loops.last().is_none_or(|lines| lines.end <= item.lines.start);
        let is_wanted =
            unit.scopes[item.scope].is_pure && !unit.is_device_routine(item.scope) && item.construct.is_none();
        if matches!(item.kind, Kind::Do { form: LoopForm::Concurrent, .. }) && is_outermost && is_wanted {
            loops.extend(whole_lines(&program, n).filter(|_| !concurrent::is_kept_on_host(&unit, &program, n)));
        }
    }
    for lines in loops.into_iter().rev() {
        let own = source.lines[lines.clone()].to_vec();
        let (first, last) = (&own[0], &own[own.len() - 1]);
        let next = Line { number: last.number.saturating_add(1), ..last.clone() };
        let marker = |line: &Line| Line { text: line.marker(), is_marker: true, ..line.clone() };
        let added = |texts: &[&str]| -> Vec<Line> {
            let line = |text| Line { text: format!("      {text}"), ..first.clone() };
            texts.iter().flat_map(|text| [marker(first), line(text)]).collect()
        };
        let test = ["block", "use heddle_code_marks", "if (heddle_on_device(4_4)) then", "block", "!$heddle host"];
        let parts = [
            added(&test),
            vec![marker(first)],
            own.clone(),
            added(&["end block", "else", "!$heddle region"]),
            vec![marker(first)],
            own.clone(),
            added(&["end if", "end block"]),
            vec![marker(&next)],
        ];
        source.lines.splice(lines, parts.concat());
    }
}

/// The lines of a loop, if they hold nothing else, and no label that a copy would repeat.
fn whole_lines(program: &Program, first: usize) -> Option<Range<usize>> {
    let (items, last) = (&program.items, program.items[first].end?);
    let lines = items[first].lines.start..items[last].lines.end;
    let is_alone = items[first - 1].lines.end <= lines.start && items.get(last + 1)?.lines.start >= lines.end;
    (is_alone && items[first..=last].iter().all(|item| item.label.is_none())).then_some(lines)
}
