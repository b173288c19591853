//! Splits the text of a directive into its name and clauses.

use std::ops::Range;

use crate::Language;
use crate::directive::{Clause, Directive, Model, Written};
use crate::grammar::{self, Rule};
use crate::text::{self, Text, is_name_character, leading_name};
use crate::unit::Unit;

pub enum Parsed {
    Begin(Box<Directive>),
    /// Fortran's `end NAME`, with the text of its clauses.
    End(&'static str, String),
    /// Host OpenMP, or a directive with an error.
    Other,
}

struct Fault {
    offset: usize,
    message: String,
    help: Option<String>,
}

struct Parser<'a> {
    model: Model,
    language: Language,
    text: &'a Text,
    /// The text in which to look for keywords.
    folded: String,
}

/// `text` is what follows the sentinel.
pub fn parse(unit: &mut Unit, model: Model, text: &Text) -> Parsed {
    let language = unit.options.language;
    let folded = if language.is_fortran() { text.string.to_ascii_lowercase() } else { text.string.clone() };
    Parser { model, language, text, folded }.directive().unwrap_or_else(|fault| {
        unit.error(text.place(fault.offset), fault.message).help = fault.help;
        Parsed::Other
    })
}

impl Parser<'_> {
    fn directive(&self) -> Result<Parsed, Fault> {
        let start = self.skip_blanks(0);
        if self.language.is_fortran() && self.folded[start..].starts_with("end") {
            return match self.name(self.skip_blanks(start + "end".len())) {
                Some((rule, end)) => Ok(Parsed::End(rule.name, self.text.string[end..].trim().to_owned())),
                None => self.unknown_name(self.skip_blanks(start + "end".len())),
            };
        }
        let Some((rule, end)) = self.name(start) else { return self.unknown_name(start) };
        let mut directive = Directive::new(self.model, rule.name, rule.association, self.text.place(start));
        let (argument, end) = if rule.has_argument { self.argument(end)? } else { (None, end) };
        directive.argument = argument.clone();
        let head = (Clause { name: rule.name.to_owned(), argument, at: directive.at }, start..end);
        let clauses = match self.clauses(rule, end) {
            Err(_) if !rule.is_offloading(self.model) => Vec::new(),
            clauses => clauses?,
        };
        directive.clauses = clauses.iter().map(|(clause, _)| clause.clone()).collect();
        directive.written = Written { text: self.text.clone(), head: Some(head), clauses };
        Ok(Parsed::Begin(Box::new(directive)))
    }

    fn is_fixed_form(&self) -> bool {
        matches!(self.language, Language::Fortran(form) if form.is_fixed)
    }

    fn skip_blanks(&self, offset: usize) -> usize {
        self.folded.len() - self.folded[offset..].trim_ascii_start().len()
    }

    /// The longest name that starts here, and its end.
    fn name(&self, start: usize) -> Option<(&'static Rule, usize)> {
        let end_of = |rule: &Rule| {
            let end = rule.name.split(' ').try_fold(start, |offset, word| {
                let word = if word == "do" && !self.language.is_fortran() { "for" } else { word };
                let offset = self.skip_blanks(offset);
                self.folded[offset..].starts_with(word).then_some(offset + word.len())
            })?;
            (self.is_fixed_form() || !self.folded[end..].starts_with(is_name_character)).then_some(end)
        };
        grammar::rules(self.model).iter().filter_map(|rule| Some((rule, end_of(rule)?))).max_by_key(|&(_, end)| end)
    }

    fn unknown_name(&self, offset: usize) -> Result<Parsed, Fault> {
        let word = leading_name(&self.folded[offset..]);
        let rules = grammar::rules(self.model).iter().filter(|rule| rule.is_offloading(self.model));
        let first_words = rules.clone().map(|rule| leading_name(rule.name));
        // Other OpenMP directives start with `declare` or `begin` too.
        let nearest = grammar::nearest(word, first_words).filter(|&it| self.model == Model::OpenAcc || it != word);
        if self.model == Model::OpenMp && nearest.is_none() {
            return Ok(Parsed::Other);
        }
        let name = nearest.and_then(|first| rules.map(|rule| rule.name).find(|name| leading_name(name) == first));
        let sentinel = self.model.sentinel();
        let message = match word {
            "" => format!("the name of a directive must follow `{sentinel}`"),
            _ => format!("`{sentinel} {word}` is not a directive"),
        };
        Err(Fault { offset, message, help: name.map(|name| format!("did you mean `{name}`?")) })
    }

    fn argument(&self, offset: usize) -> Result<(Option<String>, usize), Fault> {
        let open = self.skip_blanks(offset);
        if !self.folded[open..].starts_with('(') {
            return Ok((None, offset));
        }
        match text::parenthesized(&self.text.string[open..]) {
            Some((inside, rest)) => Ok((Some(inside.trim().to_owned()), self.folded.len() - rest.len())),
            None => Err(Fault { offset: open, message: "this parenthesis is not closed".into(), help: None }),
        }
    }

    fn clauses(&self, rule: &Rule, mut offset: usize) -> Result<Vec<(Clause, Range<usize>)>, Fault> {
        let mut clauses = Vec::new();
        loop {
            offset = self.skip_blanks(offset);
            if self.folded[offset..].starts_with(',') {
                offset = self.skip_blanks(offset + 1);
            }
            if offset == self.folded.len() {
                return Ok(clauses);
            }
            let name = self.clause_name(rule, offset)?;
            let (argument, end) = self.argument(offset + name.len())?;
            self.check_argument(name, argument.as_deref(), offset)?;
            clauses.push((Clause { name: name.to_owned(), argument, at: self.text.place(offset) }, offset..end));
            offset = end;
        }
    }

    fn clause_name(&self, rule: &Rule, offset: usize) -> Result<&str, Fault> {
        let word = leading_name(&self.folded[offset..]);
        // In fixed form nothing separates a clause without an argument from the next.
        let matches = |name: &&str| *name == word || (self.is_fixed_form() && word.starts_with(name));
        let known = grammar::all_clauses(self.model).filter(matches).max_by_key(|name| name.len());
        let title = format!("{} {}", self.model.sentinel(), rule.name);
        let (message, help) = match known {
            Some(name) if rule.clauses().any(|allowed| allowed == name) => return Ok(name),
            None if word.starts_with("ompx_") => return Ok(word),
            Some(name) => {
                let takers = grammar::rules(self.model).iter().filter(|other| other.clauses().any(|it| it == name));
                let takers: Vec<_> = takers.map(|other| format!("`{}`", other.name)).collect();
                (format!("`{title}` takes no `{name}` clause"), Some(format!("it goes on {}", takers.join(", "))))
            }
            None if word.is_empty() => (format!("expected a clause of `{title}`"), None),
            None => {
                let longer = grammar::rules(self.model).iter().filter_map(|other| other.name.strip_prefix(rule.name));
                let next_words = longer.map(|rest| leading_name(rest.trim_start())).filter(|next| !next.is_empty());
                let nearest = grammar::nearest(word, rule.clauses().chain(next_words));
                (format!("`{word}` is not a clause of `{title}`"), nearest.map(|it| format!("did you mean `{it}`?")))
            }
        };
        Err(Fault { offset, message, help })
    }

    fn check_argument(&self, name: &str, argument: Option<&str>, offset: usize) -> Result<(), Fault> {
        let needed = grammar::needs_argument(name).filter(|_| self.model == Model::OpenAcc);
        let message = match (needed, argument) {
            (Some(false), Some(_)) => format!("`{name}` takes no argument"),
            (Some(true), None) | (_, Some("")) => format!("`{name}` needs an argument in its parentheses"),
            _ => return Ok(()),
        };
        Err(Fault { offset, message, help: None })
    }
}
