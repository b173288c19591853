//! Splits PTX into tokens.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// Without its dot.
    Directive(&'a str),
    Number(&'a str),
    /// Between the quotes, with its escapes.
    Text(&'a str),
    Mark(u8),
    End,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Token::Name(text) | Token::Number(text) => write!(f, "`{text:.60}`"),
            Token::Directive(text) => write!(f, "`.{text:.60}`"),
            Token::Text(_) => f.write_str("a string"),
            Token::Mark(mark) => write!(f, "`{}`", mark.escape_ascii()),
            Token::End => f.write_str("the end of the text"),
        }
    }
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    pub line: u32,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Lexer { text, at: 0, line: 1 }
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) {
        self.at += self.text.as_bytes()[self.at..].iter().take_while(|&&byte| accept(byte)).count();
    }

    fn error(&self, message: &str) -> Error {
        Error { line: self.line, message: message.into() }
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match self.peek(0) {
                b'\n' => (self.line, self.at) = (self.line + 1, self.at + 1),
                b' ' | b'\t' | b'\r' | 0x0c => self.at += 1,
                b'/' if self.peek(1) == b'/' => self.skip_while(|byte| byte != b'\n'),
                b'/' if self.peek(1) == b'*' => {
                    let rest = &self.text[self.at + 2..];
                    let (comment, _) = rest.split_once("*/").ok_or_else(|| self.error("this comment never ends"))?;
                    self.line += comment.matches('\n').count() as u32;
                    self.at += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let start = self.at;
        let Some(&first) = self.text.as_bytes().get(start) else { return Ok(Token::End) };
        self.at += 1;
        Ok(match first {
            b'0'..=b'9' => {
                self.number(start);
                Token::Number(&self.text[start..self.at])
            }
            b'.' => {
                self.name(false);
                Token::Directive(&self.text[start + 1..self.at])
            }
            b'"' => self.string()?,
            _ if first == b'%' || continues_name(first) => {
                self.name(true);
                Token::Name(&self.text[start..self.at])
            }
            _ if first.is_ascii() => Token::Mark(first),
            _ => return Err(self.error("PTX is ASCII outside strings and comments")),
        })
    }

    /// With `dotted`, takes in the modifiers of an opcode and the component of a vector.
    fn name(&mut self, dotted: bool) {
        loop {
            self.skip_while(continues_name);
            match (self.peek(0), self.peek(1)) {
                (b':', b':') => self.at += 2,
                (b'.', next) if dotted && continues_name(next) => self.at += 1,
                _ => return,
            }
        }
    }

    fn number(&mut self, start: usize) {
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        let mantissa = self.text[start..self.at].strip_suffix(['e', 'E']);
        let is_decimal = mantissa.is_some_and(|digits| digits.bytes().all(|b| b.is_ascii_digit() || b == b'.'));
        if is_decimal && matches!(self.peek(0), b'+' | b'-') {
            self.at += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
    }

    fn string(&mut self) -> Result<Token<'a>> {
        let start = self.at;
        loop {
            match self.peek(0) {
                b'"' => break,
                b'\n' | 0 => return Err(self.error("this string never ends")),
                b'\\' if matches!(self.peek(1), b'"' | b'\\') => self.at += 2,
                _ => self.at += 1,
            }
        }
        self.at += 1;
        Ok(Token::Text(&self.text[start..self.at - 1]))
    }
}

/// Undoes the escapes of a string: `\"`, `\\` and octal bytes.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
