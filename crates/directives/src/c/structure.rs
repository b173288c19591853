//! Finds the function around each directive, and the statement that it applies to.

use super::tokens::{Token, tokens};
use super::{Extent, Program};
use crate::directive::{Association, Directive, Model};
use crate::openmp;
use crate::parse::{Parsed, parse};
use crate::source::Place;
use crate::text::{Text, is_name_character, leading_name};
use crate::unit::{Scope, ScopeKind, Statement, Unit};

pub fn read(unit: &mut Unit) -> Program {
    let mut program = Program { extents: Vec::new(), renamed: Vec::new() };
    let is_directive = |line: &str| split_pragma(line).is_some_and(|(model, _)| is_enabled(unit, model));
    if !unit.source.lines.iter().any(|line| is_directive(&line.text) || line.text.contains("omp::")) {
        return program;
    }
    let tokens = Tokens::new(tokens(unit.source));
    let statement_of = tokens.add_statements(unit);
    // The open constructs and the open function, each with the index after its last token.
    let (mut open, mut function): (Vec<(usize, usize)>, _) = (Vec::new(), (0, 0));
    for (n, token) in tokens.list.iter().enumerate() {
        if n >= function.1 && token.text == "{" && tokens.begins_function(n) {
            function = (unit.scopes.len(), tokens.after(n));
            unit.scopes.push(Scope { kind: ScopeKind::Procedure, parent: Some(0), ..Scope::default() });
            unit.scopes[function.0].name = tokens.declared_name(tokens.declaration_start(n)).to_owned();
        }
        if token.text == "omp" && tokens.text(n + 1) == ":" && tokens.text(n + 4) == "(" {
            let kinds =
                (n..tokens.after(n + 4)).filter(|&m| tokens.text(m) == "kind").flat_map(|m| m + 1..tokens.after(m + 1));
            let rename =
                |m: usize| Some((tokens.list[m].at, tokens.text(m).len(), openmp::kind_for_gcc(tokens.text(m))?));
            program.renamed.extend(kinds.filter_map(rename));
        }
        let Some(mut directive) = directive_at(unit, token) else { continue };
        open.retain(|&(_, end)| end > n);
        directive.parent = open.last().map(|&(index, _)| index);
        directive.scope = if n < function.1 { function.0 } else { 0 };
        let has_body = !matches!(directive.association, Association::Declaration | Association::Standalone);
        let end = if has_body { tokens.statement_end(n + 1) } else { n + 1 };
        let next = (n + 1..).find(|&next| !tokens.list.get(next).is_some_and(Token::is_pragma)).unwrap_or(n);
        let iterations: Vec<_> = tokens.nested_loops(next).map(|header| tokens.loop_body(header)).collect();
        directive.nested_loops = iterations.len();
        directive.body = statement_of[n] + 1..statement_of[end - 1] + 1;
        if directive.is(Model::OpenAcc, "routine") && directive.argument.is_none() {
            directive.subject = tokens.declared_name(next).to_owned();
        }
        directive.numbers =
            directive.reduced_items().filter(|item| tokens.is_number(item, n)).map(str::to_owned).collect();
        check_placement(unit, &directive, end > n + 1);
        open.push((unit.directives.len(), end));
        program.extents.push(Extent {
            line: token.at.line,
            end: (end > n + 1).then(|| tokens.list[end - 1].end()),
            iterations,
        });
        unit.directives.push(directive);
    }
    program
}

fn check_placement(unit: &mut Unit, directive: &Directive, has_body: bool) {
    let title = directive.title();
    let message = match directive.association {
        _ if directive.model == Model::OpenMp => return,
        Association::Loop if directive.nested_loops == 0 => format!("a `for` loop must follow `{title}`"),
        Association::Block | Association::Statement if !has_body => format!("a statement must follow `{title}`"),
        _ => return,
    };
    unit.error(directive.at, message);
}

fn is_enabled(unit: &Unit, model: Model) -> bool {
    if model == Model::OpenAcc { unit.options.openacc } else { unit.options.openmp }
}

/// The model of a pragma line, and the text after its sentinel.
fn split_pragma(line: &str) -> Option<(Model, &str)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?.trim_start();
    let model = [Model::OpenAcc, Model::OpenMp].into_iter().find(|model| leading_name(rest) == model.sentinel())?;
    Some((model, &rest[model.sentinel().len()..]))
}

fn directive_at(unit: &mut Unit, token: &Token) -> Option<Directive> {
    let (model, rest) = split_pragma(token.text).filter(|&(model, _)| is_enabled(unit, model))?;
    let mut text = Text::default();
    for (column, character) in (token.end().column - rest.len()..).zip(rest.chars().chain([' '])) {
        text.push(character, Place { column, ..token.at });
    }
    match parse(unit, model, &text) {
        Parsed::Begin(directive) => Some(*directive),
        _ => None,
    }
}

struct Tokens<'a> {
    list: Vec<Token<'a>>,
    /// For a bracket, the index of its partner. For any other token, its own.
    partners: Vec<usize>,
}

impl<'a> Tokens<'a> {
    fn new(list: Vec<Token<'a>>) -> Tokens<'a> {
        let (mut partners, mut open): (Vec<usize>, _) = ((0..list.len()).collect(), Vec::new());
        for (n, token) in list.iter().enumerate() {
            match token.text {
                "(" | "[" | "{" => open.push(n),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|first| partners.swap(first, n)),
                _ => {}
            }
        }
        Tokens { list, partners }
    }

    fn text(&self, n: usize) -> &'a str {
        self.list.get(n).map_or("", |token| token.text)
    }

    /// The index after a token, or after the brackets that it opens.
    fn after(&self, n: usize) -> usize {
        self.partners.get(n).map_or(self.list.len(), |&partner| partner.max(n) + 1)
    }

    /// Returns the index of each token's statement.
    fn add_statements(&self, unit: &mut Unit) -> Vec<usize> {
        let (mut is_open, statements) = (false, &mut unit.statements);
        let add = |token: &Token| {
            if !is_open || token.is_pragma() {
                statements.push(Statement { text: String::new(), at: token.at });
            }
            let text = &mut statements.last_mut().expect("one is open").text;
            if !token.is_pragma() {
                text.extend(
                    (text.ends_with(is_name_character) && token.text.starts_with(is_name_character)).then_some(' '),
                );
                text.push_str(token.text);
            }
            is_open = !token.is_pragma() && !matches!(token.text, ";" | "{" | "}");
            statements.len() - 1
        };
        self.list.iter().map(add).collect()
    }

    /// The index after the statement that starts at `n`; that is `n` itself if none does.
    fn statement_end(&self, mut n: usize) -> usize {
        // For each statement that is open around the one at `n`, the keyword that may follow that one.
        let mut awaited = Vec::new();
        loop {
            n = match self.text(n) {
                "if" => {
                    awaited.push("else");
                    let condition = (n + 1..n + 3).find(|&next| self.text(next) == "(");
                    condition.map_or(n + 2, |open| self.after(open))
                }
                "for" | "while" | "switch" => self.after(n + 1),
                "do" | "try" => {
                    awaited.push(if self.text(n) == "do" { "while" } else { "catch" });
                    n + 1
                }
                "[" if self.text(n + 1) == "[" => self.after(n),
                text if text.starts_with('#') && !is_standalone(text) => n + 1,
                _ if self.text(n + 1) == ":" && self.text(n + 2) != ":" => n + 2,
                _ => {
                    let mut end = self.simple_statement_end(n);
                    loop {
                        match awaited.pop() {
                            None => return end.min(self.list.len()),
                            Some("else") if self.text(end) == "else" => break end + 1,
                            Some("while") => end = self.simple_statement_end(end),
                            Some("catch") if self.text(end) == "catch" => {
                                awaited.push("catch");
                                break self.after(end + 1);
                            }
                            Some(_) => {}
                        }
                    }
                }
            };
        }
    }

    fn simple_statement_end(&self, mut n: usize) -> usize {
        if self.text(n) == "{" || self.text(n).starts_with('#') {
            return self.after(n);
        }
        while !matches!(self.text(n), ";" | "}" | "") {
            n = self.after(n);
        }
        n + usize::from(self.text(n) == ";")
    }

    /// The `for` of each loop that holds nothing but the next.
    fn nested_loops(&self, first: usize) -> impl Iterator<Item = usize> {
        let inner = move |&outer: &usize| {
            let body = self.after(outer + 1);
            let inner = (body..).find(|&n| self.text(n) != "{")?;
            let is_alone = || self.statement_end(inner) + (inner - body) == self.statement_end(outer);
            (self.text(inner) == "for" && is_alone()).then_some(inner)
        };
        std::iter::successors(Some(first).filter(|&first| self.text(first) == "for"), inner)
    }

    fn loop_body(&self, header: usize) -> (Place, Place) {
        let start = self.after(header + 1);
        (self.list[start - 1].end(), self.list[self.statement_end(start).max(start) - 1].end())
    }

    /// The first token of the declaration whose brace is at `n`.
    fn declaration_start(&self, mut n: usize) -> usize {
        while n > 0 && !matches!(self.text(n - 1), ";" | "{" | "}") && !self.list[n - 1].is_pragma() {
            n = self.partners[n - 1].min(n - 1);
        }
        n
    }

    /// Whether a brace outside functions opens one, and not a class or a namespace.
    fn begins_function(&self, n: usize) -> bool {
        let start = self.declaration_start(n);
        // After `member{value}` in a constructor's initializers, nothing is left of the declaration.
        start == n || self.text(start) == "," || self.parameters(start).is_some_and(|open| open < n)
    }

    /// The parenthesis that follows the name in a function's declaration.
    fn parameters(&self, start: usize) -> Option<usize> {
        const NO_NAMES: [&str; 6] = ["__attribute__", "decltype", "alignas", "__typeof__", "typeof", "requires"];
        let tokens = std::iter::successors(Some(start), |&n| Some(self.after(n)));
        let mut tokens = tokens.take_while(|&n| !matches!(self.text(n), ";" | "{" | ""));
        tokens.find(|&n| n > start && self.text(n) == "(" && !NO_NAMES.contains(&self.text(n - 1)))
    }

    /// Whether the latest declaration of the name before token `n` is of a single number. If in doubt, it is not.
    fn is_number(&self, name: &str, n: usize) -> bool {
        let is_type = |word: &str| {
            const KEYWORDS: &str =
                "char short int long float double unsigned signed _Bool bool _Complex size_t ptrdiff_t";
            KEYWORDS.split(' ').any(|it| it == word)
                || (word.trim_start_matches('u').starts_with("int") && word.ends_with("_t"))
        };
        let is_name = |m: usize| {
            !leading_name(self.text(m)).is_empty() && !matches!(self.text(m), "return" | "else" | "do" | "sizeof")
        };
        // The word before the first declarator, if token `m` looks like one of them.
        let specifier = |m: usize| {
            let start = self.declaration_start(m);
            let first = (start..m)
                .find(|&next| !is_name(next + 1))
                .filter(|&first| first > start && self.text(first + 1) != "(");
            match self.text(m - 1) {
                "," => first.map(|first| first - usize::from(self.text(first + 1) != "*")),
                "*" | "&" | ">" => {
                    (is_name(start) && (start..m).all(|it| !matches!(self.text(it), "=" | "+" | "["))).then_some(m - 1)
                }
                _ => is_name(m - 1).then_some(m - 1),
            }
        };
        let mut declarations = (1..n).rev().filter(|&m| self.text(m) == name).filter_map(|m| Some((m, specifier(m)?)));
        declarations.next().is_some_and(|(m, specifier)| is_type(self.text(specifier)) && self.text(m + 1) != "[")
    }

    fn declared_name(&self, start: usize) -> &'a str {
        self.parameters(start).map_or("", |open| leading_name(self.text(open - 1)))
    }
}

/// Whether a pragma is a whole statement.
fn is_standalone(pragma: &str) -> bool {
    const NAMES: &str = "update wait enter exit set init shutdown cache barrier taskwait taskyield flush cancel \
        cancellation depobj interop error nothing";
    split_pragma(pragma).is_some_and(|(_, rest)| {
        let rest = rest.trim_start();
        let name = leading_name(rest.strip_prefix("target").unwrap_or(rest).trim_start());
        NAMES.split(' ').any(|it| it == name)
    })
}
