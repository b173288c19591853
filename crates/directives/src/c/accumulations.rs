//! Finds the numbers that an OpenACC loop only updates.

use std::collections::BTreeSet;
use std::ops::Range;

use super::syntax::Tokens;
use crate::text::{self, leading_name, parenthesized};
use crate::unit::Unit;

/// `pragma` is the directive's token, and `body` its statements.
pub fn find(unit: &Unit, tokens: &Tokens, pragma: usize, body: Range<usize>) -> Vec<(&'static str, String)> {
    let statements = unit.statements[body.clone()].iter();
    let updates = statements.filter_map(|statement| update(&statement.text));
    let accumulation = |name: &str| {
        let mut operators = unit.mentions(body.clone(), name).map(|(statement, _)| update(&statement.text));
        let first = operators.next()??;
        let is_only_updated = first.1 == name && operators.all(|other| other == Some(first));
        (is_only_updated && tokens.is_number(name, pragma)).then(|| (first.0, name.to_owned()))
    };
    updates.map(|(_, name)| name).collect::<BTreeSet<_>>().into_iter().filter_map(accumulation).collect()
}

/// The operator and the variable, if the statement ends in an update and names the variable nowhere else.
fn update(statement: &str) -> Option<(&'static str, &str)> {
    // The header of a `for` may have begun some statements earlier.
    let reopened = format!("({statement}");
    let mut action = parenthesized(&reopened).map_or(statement, |(_, rest)| &statement[statement.len() - rest.len()..]);
    while let Some(rest) = action.strip_prefix("else ").or_else(|| Some(parenthesized(action.strip_prefix("if")?)?.1)) {
        action = rest;
    }
    let (operator, name, count) = plain_update(action.strip_suffix(';')?)?;
    (text::names(statement, false).filter(|&(_, it)| it == name).count() == count).then_some((operator, name))
}

/// Also says how often the update names its variable.
fn plain_update(action: &str) -> Option<(&'static str, &str, usize)> {
    let name = Some(leading_name(action)).filter(|name| !name.is_empty())?;
    let rest = &action[name.len()..];
    let has = |operators: &str| {
        text::nesting(rest).any(|(n, it, depth)| depth == 0 && operators.contains(it) && !rest[..=n].ends_with("->"))
    };
    match rest.get(..2)? {
        _ if has(",") => return None,
        "+=" | "-=" => return Some(("+", name, 1)),
        "++" | "--" if rest.len() == 2 => return Some(("+", name, 1)),
        "*=" => return Some(("*", name, 1)),
        _ => {}
    }
    let value = rest.strip_prefix('=')?.trim_start_matches("std::");
    if value.strip_prefix(name).is_some_and(|it| it.starts_with(['+', '-']) && !it.starts_with("->")) && !has("?<>&|^!")
    {
        return Some(("+", name, 2));
    }
    let operator = match leading_name(value) {
        "max" | "fmax" | "fmaxf" => "max",
        "min" | "fmin" | "fminf" => "min",
        _ => return None,
    };
    let (arguments, after) = parenthesized(&value[leading_name(value).len()..])?;
    (after.is_empty() && text::split(arguments, ',').contains(&name)).then_some((operator, name, 2))
}
