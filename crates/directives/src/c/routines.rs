//! OpenACC's `routine` where GCC refuses it: on a lambda, in a class or a function, and after the definition or a call
//! of the function that it names. Only the definition needs the directive, so it becomes a mark at the start of the body.

use super::Program;
use super::syntax::Tokens;
use crate::directive::{Directive, LEVELS};

/// The value of `acc_device_not_host`.
const NOT_HOST: u32 = 4;

/// `pragma` is the directive's token.
pub fn move_into_body(tokens: &Tokens, pragma: usize, directive: &mut Directive, program: &mut Program) {
    let level = LEVELS.iter().position(|level| directive.clause(level).is_some());
    let mark = format!("{{ extern void __heddle_routine(int); __heddle_routine({}); }}", level.unwrap_or(LEVELS.len()));
    let mut start_with = |body: usize, code: &str| program.inserted.push((tokens.list[body].end(), code.to_owned()));
    let lambda = lambda_of(tokens, pragma, directive);
    let is_at_file_scope = tokens.is_at_file_scope(pragma);
    let own_body = match directive.argument {
        None if lambda.is_none() && is_at_file_scope => return,
        Some(_) if lambda.is_none() => None,
        _ => tokens.body_after(lambda.unwrap_or(pragma + 1)),
    };
    if let Some(body) = own_body {
        // Each file that calls it has the definition, and `seq` is the default. A mark would spoil `constexpr`.
        level.inspect(|_| start_with(body, &mark));
        if let Some(captures) = lambda
            && let Some(bound) = directive.take("bind").pop().and_then(|clause| clause.argument)
        {
            let (bound, arguments) = (bound.trim_matches('"'), parameter_names(tokens, tokens.after(captures)));
            let call = format!("{bound}({})", arguments.join(", "));
            start_with(body, &format!("if (__builtin_acc_on_device({NOT_HOST})) return {call};"));
        }
    } else {
        let name = directive.argument.as_ref().unwrap_or(&directive.subject).rsplit("::").next().unwrap_or_default();
        let bodies = bodies_of(tokens, name);
        let is_called = (0..pragma).filter(|&n| tokens.text(n) == name).nth(1).is_some();
        if is_at_file_scope && !is_called && bodies.iter().all(|&body| body > pragma) {
            return;
        }
        let is_constexpr = |body: usize| (tokens.declaration_start(body)..body).any(|n| tokens.text(n) == "constexpr");
        bodies.into_iter().filter(|&body| !is_constexpr(body)).for_each(|body| start_with(body, &mark));
    }
    directive.is_removed = true;
}

/// The opening brace of each function of this name.
fn bodies_of(tokens: &Tokens, name: &str) -> Vec<usize> {
    let parameters = (1..tokens.list.len()).filter(|&n| tokens.text(n) == "(" && tokens.text(n - 1) == name);
    let body = |open: usize| (tokens.after(open)..).find(|&n| !matches!(tokens.text(n), "const" | "noexcept"));
    parameters.filter_map(body).filter(|&n| tokens.text(n) == "{").collect()
}

/// The bracket that opens the lambda, if the directive is about one.
fn lambda_of(tokens: &Tokens, pragma: usize, directive: &Directive) -> Option<usize> {
    let is_lambda = |&equals: &usize| tokens.text(equals) == "=" && tokens.text(equals + 1) == "[";
    let equals = match &directive.argument {
        Some(name) => (1..pragma).rev().filter(is_lambda).find(|&equals| tokens.text(equals - 1) == name),
        None => (pragma..).take_while(|&n| !matches!(tokens.text(n), "(" | ";" | "{" | "")).find(is_lambda),
    };
    Some(equals? + 1)
}

fn parameter_names<'a>(tokens: &Tokens<'a>, open: usize) -> Vec<&'a str> {
    if tokens.text(open) != "(" {
        return Vec::new();
    }
    let (mut names, mut angles) = (Vec::new(), 0);
    let declarations: Vec<usize> = tokens.outermost(open + 1..tokens.after(open) - 1).collect();
    let ends_one = |&n: &usize| {
        angles += i32::from(tokens.text(n) == "<") - i32::from(tokens.text(n) == ">");
        angles == 0 && tokens.text(n) == ","
    };
    for declaration in declarations.split(ends_one) {
        let words = declaration.iter().map(|&n| tokens.text(n)).take_while(|word| !matches!(*word, "=" | "["));
        names.extend(words.last().filter(|&name| name != "void"));
    }
    names
}
