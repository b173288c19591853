//! Splits IR text into tokens, and hands them to the parser.

use std::iter::Peekable;
use std::str::{Chars, FromStr};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    /// Empty for a temporary.
    pub text: String,
    /// Tells apart things of one name.
    pub number: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword, label or number.
    Word(String),
    /// With its sigil.
    Name(char, Name),
    Text(String),
    Mark(char),
    Arrow,
    LineEnd,
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.')
}

fn take_while(chars: &mut Peekable<Chars>, wanted: impl Fn(char) -> bool) -> String {
    std::iter::from_fn(|| chars.next_if(|&c| wanted(c))).collect()
}

/// The rest of a string in Rust's notation.
fn quoted(chars: &mut Peekable<Chars>) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            '"' => return Some(text),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let digits: String = chars.by_ref().skip(1).take_while(|&c| c != '}').collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                other => other,
            },
            other => other,
        });
    }
}

fn name(chars: &mut Peekable<Chars>) -> Option<Name> {
    let text = match chars.peek()? {
        '0'..='9' => return Some(Name { text: String::new(), number: take_while(chars, |c| c.is_ascii_digit()) }),
        '"' => chars.next().and_then(|_| quoted(chars))?,
        _ => Some(take_while(chars, is_name_character)).filter(|text| !text.is_empty())?,
    };
    let number = chars.next_if_eq(&'\'').map(|_| take_while(chars, |c| c.is_ascii_digit()));
    Some(Name { text, number: number.unwrap_or_default() })
}

fn token(first: char, chars: &mut Peekable<Chars>) -> Option<Token> {
    Some(match first {
        '%' | '&' | '@' | '$' => Token::Name(first, name(chars)?),
        '"' => Token::Text(quoted(chars)?),
        '-' if chars.next_if_eq(&'>').is_some() => Token::Arrow,
        _ if first == '-' || is_name_character(first) => {
            Token::Word(format!("{first}{}", take_while(chars, |c| is_name_character(c) || c == '-')))
        }
        _ => Token::Mark(first),
    })
}

pub(super) struct Tokens {
    tokens: Vec<(Token, usize)>,
    at: usize,
}

impl Tokens {
    pub fn new(text: &str) -> Parsed<Tokens> {
        let mut tokens = Vec::new();
        for (source, line) in text.lines().zip(1..) {
            let mut chars = source.chars().peekable();
            while let Some(first) = chars.find(|c| !c.is_whitespace()).filter(|&c| c != ';') {
                let malformed = || ParseError { line, message: "malformed name or string".into() };
                tokens.push((token(first, &mut chars).ok_or_else(malformed)?, line));
            }
            tokens.push((Token::LineEnd, line));
        }
        Ok(Tokens { tokens, at: 0 })
    }

    /// The names that follow this keyword anywhere.
    pub fn declared(&self, keyword: &str, sigil: char) -> Vec<String> {
        let name = |pair: &[(Token, usize)]| match (&pair[0].0, &pair[1].0) {
            (Token::Word(word), Token::Name(found, name)) if word == keyword && *found == sigil => {
                Some(name.text.clone())
            }
            _ => None,
        };
        self.tokens.windows(2).filter_map(name).collect()
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        let line = self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |(_, line)| *line);
        Err(ParseError { line, message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.peek(0) {
            Some(Token::Word(word)) => format!("`{word}`"),
            Some(Token::Name(sigil, name)) => format!("`{sigil}{}{}`", name.text, name.number),
            Some(Token::Text(text)) => format!("{text:?}"),
            Some(Token::Mark(mark)) => format!("`{mark}`"),
            Some(Token::Arrow) => "`->`".into(),
            Some(Token::LineEnd) => "the end of the line".into(),
            None => "the end of the text".into(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn peek(&self, ahead: usize) -> Option<&Token> {
        self.tokens.get(self.at + ahead).map(|(token, _)| token)
    }

    /// Consumes the next token if the function makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let value = read(self.peek(0)?)?;
        self.at += 1;
        Some(value)
    }

    fn require<T>(&mut self, what: &str, read: impl FnOnce(&Token) -> Option<T>) -> Parsed<T> {
        self.take(read).map_or_else(|| self.expected(what), Ok)
    }

    pub fn eat(&mut self, wanted: &Token) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    pub fn eat_mark(&mut self, mark: char) -> bool {
        self.eat(&Token::Mark(mark))
    }

    pub fn eat_word(&mut self, wanted: &str) -> bool {
        self.take(|token| matches!(token, Token::Word(word) if word == wanted).then_some(())).is_some()
    }

    pub fn mark(&mut self, mark: char) -> Parsed<()> {
        if self.eat_mark(mark) { Ok(()) } else { self.expected(&format!("`{mark}`")) }
    }

    pub fn arrow(&mut self) -> Parsed<()> {
        if self.eat(&Token::Arrow) { Ok(()) } else { self.expected("`->`") }
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat(&Token::LineEnd) {}
    }

    pub fn try_value<T: FromStr>(&mut self) -> Option<T> {
        self.take(|token| if let Token::Word(word) = token { word.parse().ok() } else { None })
    }

    pub fn value<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.try_value().map_or_else(|| self.expected(what), Ok)
    }

    /// `=value`
    pub fn setting<T: FromStr>(&mut self) -> Parsed<T> {
        self.mark('=')?;
        self.value("a value for the setting")
    }

    pub fn try_text(&mut self) -> Option<String> {
        self.take(|token| if let Token::Text(text) = token { Some(text.clone()) } else { None })
    }

    pub fn text(&mut self) -> Parsed<String> {
        self.try_text().map_or_else(|| self.expected("a string"), Ok)
    }

    pub fn name(&mut self, sigil: char) -> Parsed<Name> {
        self.require(&format!("`{sigil}name`"), |token| match token {
            Token::Name(found, name) if *found == sigil => Some(name.clone()),
            _ => None,
        })
    }

    pub fn sigil(&self) -> Option<char> {
        if let Some(Token::Name(sigil, _)) = self.peek(0) { Some(*sigil) } else { None }
    }
}
