//! The little of Tcl that directives use: words, quotes and braces.

use std::iter::Peekable;
use std::str::Chars;

use anyhow::{Context, Result};

type Input<'a> = Peekable<Chars<'a>>;

/// The words of `text`, up to its end or a closing brace that nothing opened.
pub fn words(text: &str) -> Result<Vec<String>> {
    let (mut input, mut words) = (text.chars().peekable(), Vec::new());
    while let Some(first) = input.find(|next| !next.is_whitespace()) {
        words.push(match first {
            '}' => break,
            '{' => braced(&mut input).context("a brace is not closed")?,
            '"' => quoted(&mut input).context("a quote is not closed")?,
            _ => bare(first, &mut input),
        });
    }
    Ok(words)
}

fn braced(input: &mut Input) -> Option<String> {
    let (mut word, mut depth) = (String::new(), 0);
    loop {
        let next = input.next()?;
        match next {
            '}' if depth == 0 => return Some(word),
            '}' => depth -= 1,
            '{' => depth += 1,
            _ => {}
        }
        word.push(next);
        if next == '\\' {
            word.push(input.next()?);
        }
    }
}

fn quoted(input: &mut Input) -> Option<String> {
    let mut word = String::new();
    loop {
        word.push(match input.next()? {
            '"' => return Some(word),
            '\\' => escaped(input.next()?),
            next => next,
        });
    }
}

fn bare(first: char, input: &mut Input) -> String {
    let (mut word, mut next) = (String::new(), Some(first));
    while let Some(current) = next {
        word.extend(if current == '\\' { input.next().map(escaped) } else { next });
        next = input.next_if(|&next| !next.is_whitespace() && next != '}');
    }
    word
}

fn escaped(letter: char) -> char {
    match letter {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        _ => letter,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_substitute_and_braces_do_not() {
        let parsed = words(r#"a\ b "x\\\$}\n" { ! {c\n} } "" } */"#).unwrap();
        assert_eq!(parsed, ["a b", "x\\$}\n", r" ! {c\n} ", ""]);
    }

    #[test]
    fn unclosed_words_are_errors() {
        assert!(words("\"a").is_err() && words("{ a { b }").is_err());
    }
}
