//! Directives and clauses that choose a device or a queue.

use crate::directive::{Clause, Code};
use crate::text;
use crate::unit::Unit;

/// The values of `acc_device_t`.
const CURRENT: i32 = -1;
const DEFAULT: i32 = 1;
const HOST: i32 = 2;
const NOT_HOST: i32 = 4;
const NVIDIA: i32 = 5;

fn is_device_type(clause: &Clause) -> bool {
    matches!(&*clause.name, "device_type" | "dtype")
}

fn is_library_call(name: &str) -> bool {
    matches!(name, "init" | "shutdown" | "set")
}

/// `None` for a device that Heddle never has.
fn device_type(name: &str) -> Option<i32> {
    match name.to_ascii_lowercase().trim_start_matches("acc_device_") {
        "nvidia" | "nvptx" => Some(NVIDIA),
        "host" | "multicore" => Some(HOST),
        "not_host" => Some(NOT_HOST),
        "default" | "*" => Some(DEFAULT),
        _ => None,
    }
}

/// Keeps the clauses that follow `device_type(nvidia)`, or else `device_type(*)`. They override the default ones.
pub fn select_clauses(unit: &mut Unit, index: usize) {
    const SPECIFIC: &str = "async wait num_gangs num_workers vector_length collapse gang worker vector seq independent \
        auto tile bind";
    let directive = &unit.directives[index];
    let Some(first) = directive.clauses.iter().position(is_device_type) else { return };
    if is_library_call(&directive.name) {
        return;
    }
    let (mut kept, mut specific) = (directive.clauses[..first].to_vec(), [None, None]);
    let groups: Vec<Vec<Clause>> =
        directive.clauses[first..].chunk_by(|_, next| !is_device_type(next)).map(<[_]>::to_vec).collect();
    for group in groups {
        let (own, general): (Vec<_>, Vec<_>) =
            group[1..].iter().cloned().partition(|clause| SPECIFIC.split(' ').any(|name| name == clause.name));
        for clause in general {
            let message = format!("`{}` may not follow `device_type`; it applies to every device", clause.name);
            unit.extension(clause.at, message);
            kept.push(clause);
        }
        let types: Vec<_> = group[0].list().1.into_iter().filter_map(device_type).collect();
        let rank = [NVIDIA, DEFAULT].iter().position(|code| types.contains(code));
        rank.into_iter().for_each(|rank| specific[rank].get_or_insert(Vec::new()).extend(own.clone()));
    }
    let specific = specific.into_iter().flatten().next().unwrap_or_default();
    let is_routine = unit.directives[index].name == "routine";
    let is_level = |name: &str| matches!(name, "gang" | "worker" | "vector");
    let is_mode = |name: &str| matches!(name, "seq" | "independent" | "auto");
    let conflict = |one: &str, other: &str| {
        one == other
            || (is_mode(one) && is_mode(other))
            || (is_level(one) && (other == "seq" || (is_routine && is_level(other))))
            || (one == "seq" && is_level(other))
    };
    kept.retain(|default| !specific.iter().any(|clause| conflict(&default.name, &clause.name)));
    unit.directives[index].clauses = [kept, specific].concat();
}

/// `init`, `shutdown` and `set` become calls of the runtime.
pub fn call_library(unit: &mut Unit, index: usize) {
    let directive = unit.directives[index].clone();
    if !is_library_call(&directive.name) {
        return;
    }
    let argument = |name| directive.clause(name).and_then(|clause| clause.argument.clone());
    let named: Vec<&str> =
        directive.clauses.iter().filter(|it| is_device_type(it)).flat_map(|it| it.list().1).collect();
    let mut types: Vec<i32> = named.iter().filter_map(|name| device_type(name)).collect();
    if directive.name == "set" && (named.len() > 1 || named.len() > types.len()) {
        unit.error(directive.at, "`acc set` must name one device type").help("the types are `nvidia` and `host`");
    } else if directive.name == "set" && directive.clauses.iter().all(|clause| clause.name == "if") {
        unit.error(directive.at, "`acc set` needs `device_type`, `device_num` or `default_async`");
    }
    types.extend(named.is_empty().then_some(CURRENT));
    let mut calls = Vec::new();
    for code in types.iter().map(i32::to_string) {
        calls.push(match (&*directive.name, argument("device_num")) {
            ("set", None) if named.is_empty() => continue,
            ("set", None) => ("acc_set_device_type", vec![code]),
            ("set", Some(number)) => ("acc_set_device_num", vec![number, code]),
            ("init", None) => ("acc_init", vec![code]),
            ("init", Some(number)) => ("acc_init_device", vec![number, code]),
            (_, None) => ("heddle_acc_shutdown", vec![code]),
            (_, Some(number)) => ("acc_shutdown_device", vec![number, code]),
        });
    }
    calls.extend(argument("default_async").map(|queue| ("acc_set_default_async", vec![queue])));
    let code = calls.iter().flat_map(|(name, arguments)| call(unit, name, arguments, argument("if"))).collect();
    let directive = &mut unit.directives[index];
    (directive.is_removed, directive.before) = (true, code);
}

/// Calls a function of the runtime that takes `int`s, whatever the program has declared.
fn call(unit: &Unit, name: &str, arguments: &[String], condition: Option<String>) -> Vec<Code> {
    let guard = condition.map_or(String::new(), |condition| format!("if ({condition}) "));
    let list = |item: &dyn Fn(usize, &str) -> String| {
        arguments.iter().enumerate().map(|(n, argument)| item(n, argument)).collect::<Vec<_>>().join(", ")
    };
    if !unit.is_fortran() {
        let (types, values) = (list(&|_, _| "int".into()), list(&|_, argument| format!("(int) ({argument})")));
        let declaration = format!("extern void __heddle_{name}({types}) __asm__(\"{name}\");");
        return vec![Code::Statement(format!("{{ {declaration} {guard}__heddle_{name}({values}); }}"))];
    }
    let local = format!("heddle_{}", name.trim_start_matches("heddle_"));
    let values = list(&|_, argument| format!("int({argument}, 4)"));
    let lines =
        ["block", &format!("use heddle_calls, only: {local}"), &format!("{guard}call {local}({values})"), "end block"];
    lines.map(|line| Code::Statement(line.to_owned())).into()
}

/// `wait(devnum: n : queues: ...)`, and `if` on the `wait` directive.
pub fn wait_for_queues(unit: &mut Unit, index: usize) {
    let mut directive = unit.directives[index].clone();
    let argument = |name| directive.clause(name).map(|clause| clause.argument.clone());
    let (condition, waiter) = (argument("if").flatten(), argument("async"));
    // The values of `acc_async_sync` and `acc_async_noval`.
    let waiter = waiter.map_or("-2".to_owned(), |queue| queue.unwrap_or("-1".into()));
    let mut code = Vec::new();
    // Returns whether the list is still GCC's to wait for.
    let mut read = |list: &mut String| {
        let (device, queues) = split_wait(list);
        let Some(device) = device else {
            *list = queues.to_owned();
            return true;
        };
        for queue in text::split(queues, ',') {
            let (name, queue) = if queue.is_empty() {
                ("acc_wait_all_device_async", None)
            } else {
                ("acc_wait_device_async", Some(queue))
            };
            let arguments: Vec<_> = queue.into_iter().chain([&*waiter, device]).map(str::to_owned).collect();
            code.extend(call(unit, name, &arguments, condition.clone()));
        }
        false
    };
    directive.clauses.retain_mut(|clause| clause.name != "wait" || clause.argument.as_mut().is_none_or(&mut read));
    if directive.name == "wait" {
        directive.is_removed = !directive.argument.as_mut().is_none_or(&mut read);
        if let Some(condition) = condition.filter(|_| !directive.is_removed) {
            directive.take("if");
            let (open, close) = if unit.is_fortran() { ("then", "end if") } else { ("{", "}") };
            code.push(Code::Statement(format!("if ({condition}) {open}")));
            directive.after.push(Code::Statement(close.into()));
        }
    }
    directive.before.extend(code);
    unit.directives[index] = directive;
}

/// The device, and the list of queues.
fn split_wait(argument: &str) -> (Option<&str>, &str) {
    fn after<'a>(keyword: &str, text: &'a str) -> Option<&'a str> {
        let (modifier, rest) = text::split_modifiers(text);
        modifier.is_some_and(|modifier| modifier.eq_ignore_ascii_case(keyword)).then_some(rest)
    }
    let (device, queues) = match after("devnum", argument).map(text::split_modifiers) {
        Some((None, device)) => (Some(device), ""),
        Some(parts) => parts,
        None => (None, argument),
    };
    (device, after("queues", queues).unwrap_or(queues))
}
