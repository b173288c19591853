//! Members and elements in `use_device`, where GCC takes only names. A variable stands for each within the construct.

use std::ops::Range;

use super::Program;
use super::syntax::Tokens;
use crate::directive::{Code, Directive};
use crate::text::{self, leading_name};

pub fn name_items(tokens: &Tokens, body: Range<usize>, directive: &mut Directive, program: &mut Program) {
    let mut declarations = Vec::new();
    for clause in directive.clauses.iter_mut().filter(|clause| clause.name == "use_device") {
        let name = |written: &str| {
            let item: String = pointer_of(written).split_whitespace().collect();
            if item == leading_name(&item) {
                return item;
            }
            let variable = format!("__heddle_device_{}_{}", body.start, declarations.len());
            declarations.push(Code::Statement(format!("__typeof__(&({item})[0]) {variable} = {item};")));
            replace(tokens, body.clone(), &item, &variable, program);
            variable
        };
        let written = clause.list().1;
        if written.iter().any(|item| *item != leading_name(item)) {
            clause.argument = Some(written.into_iter().map(name).collect::<Vec<_>>().join(", "));
        }
    }
    directive.before.extend(declarations);
}

/// What comes before the item's first range.
fn pointer_of(item: &str) -> &str {
    let colon = text::nesting(item).find(|&(_, character, depth)| character == ':' && depth == 1);
    let opening = colon.and_then(|(colon, ..)| text::nesting(&item[..colon]).filter(|&(.., depth)| depth == 0).last());
    &item[..opening.map_or(item.len(), |(offset, ..)| offset)]
}

fn replace(tokens: &Tokens, body: Range<usize>, item: &str, variable: &str, program: &mut Program) {
    let is_member = |n: usize| tokens.text(n - 1) == "." || (tokens.text(n - 1) == ">" && tokens.text(n - 2) == "-");
    for first in body.clone().filter(|&n| !is_member(n)) {
        let mut rest = item;
        let matched =
            (first..body.end).take_while(|&n| rest.strip_prefix(tokens.text(n)).map(|it| rest = it).is_some());
        let end = first + matched.count();
        if rest.is_empty() && end > first {
            program.inserted.push((tokens.list[first].at, variable.to_owned()));
            program.renamed.extend(tokens.list[first..end].iter().map(|token| (token.at, token.text.len(), "")));
        }
    }
}
