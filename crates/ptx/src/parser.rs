//! The token stream, literals, and the top level of a module.

use crate::lexer::{Lexer, Token, unescape};
use crate::{Alias, Error, Linkage, Module, Operand, Result, Space};

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    pub module: Module,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        Ok(Parser { token: lexer.next()?, lexer, module: Module::default() })
    }

    /// The line of the current token.
    pub fn line(&self) -> u32 {
        self.lexer.line
    }

    pub fn advance(&mut self) -> Result<Token<'a>> {
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error { line: self.line(), message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        self.fail(format!("expected {what}, found {}", self.token))
    }

    pub fn accept(&mut self, mark: u8) -> Result<bool> {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.accept(mark)? { Ok(()) } else { self.expected(&Token::Mark(mark).to_string()) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.token else { return self.expected("a name") };
        self.advance()?;
        Ok(name)
    }

    pub fn literal(&mut self) -> Result<Operand> {
        let negative = self.accept(b'-')?;
        let Token::Number(text) = self.token else { return self.expected("a number") };
        let Some(value) = parse_number(text) else { return self.expected("a number of at most 64 bits") };
        self.advance()?;
        Ok(match value {
            Operand::Integer(value) if negative => Operand::Integer(value.wrapping_neg()),
            Operand::Single(bits) if negative => Operand::Single(bits ^ 1 << 31),
            Operand::Double(bits) if negative => Operand::Double(bits ^ 1 << 63),
            value => value,
        })
    }

    pub fn integer(&mut self) -> Result<i64> {
        match self.literal()? {
            Operand::Integer(value) => Ok(value),
            _ => self.fail("expected an integer"),
        }
    }

    pub fn count(&mut self) -> Result<u32> {
        let value = self.integer()?;
        u32::try_from(value).or_else(|_| self.fail(format!("{value} is out of range")))
    }

    /// The sum of any number of `+ N` and `- N`.
    pub fn offset(&mut self) -> Result<i64> {
        let mut sum = 0i64;
        while self.accept(b'+')? || self.token == Token::Mark(b'-') {
            sum = sum.wrapping_add(self.integer()?);
        }
        Ok(sum)
    }

    /// Items between commas, up to and including the mark `close`.
    pub fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close)? {
            if !items.is_empty() && !self.accept(b',')? {
                return self.expected(&format!("`,` or {}", Token::Mark(close)));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_past(&mut self, mark: u8) -> Result<()> {
        while !self.accept(mark)? {
            if self.advance()? == Token::End {
                return self.expect(mark);
            }
        }
        Ok(())
    }

    /// For directives that end with their line.
    pub fn skip_line(&mut self, line: u32) -> Result<()> {
        while self.line() == line && self.token != Token::End {
            self.advance()?;
        }
        Ok(())
    }

    pub fn module(mut self) -> Result<Module> {
        self.header()?;
        while self.token != Token::End {
            self.item()?;
        }
        Ok(self.module)
    }

    fn header(&mut self) -> Result<()> {
        if self.token != Token::Directive("version") {
            return self.expected("`.version`");
        }
        self.advance()?;
        let Some(version) = parse_version(self.token) else { return self.expected("a version such as 6.0") };
        self.advance()?;
        if self.token != Token::Directive("target") {
            return self.expected("`.target`");
        }
        self.advance()?;
        let Some(target) = parse_target(self.token) else { return self.expected("a target such as sm_70") };
        self.advance()?;
        while self.accept(b',')? {
            self.name()?;
        }
        (self.module.version, self.module.target) = (version, target);
        Ok(())
    }

    fn item(&mut self) -> Result<()> {
        let linkage = self.linkage()?;
        let line = self.line();
        let Token::Directive(directive) = self.token else { return self.expected("a directive") };
        self.advance()?;
        match (directive, Space::from_name(directive)) {
            ("address_size", _) if self.token == Token::Number("64") => self.advance().map(drop),
            ("file", _) => self.file(line),
            ("section", _) => self.skip_past(b'}'),
            ("pragma", _) => self.skip_past(b';'),
            ("alias", _) => self.alias(line),
            ("func" | "entry", _) => self.function(linkage, directive == "entry"),
            (_, Some(space @ (Space::Global | Space::Const | Space::Shared))) => {
                let variables = self.variables(space, linkage)?;
                self.module.variables.extend(variables.into_iter().map(|(_, variable)| variable));
                Ok(())
            }
            ("address_size", _) => Err(Error { line, message: "only 64-bit addresses are supported".into() }),
            _ => Err(Error { line, message: format!("`.{directive:.60}` is not supported outside a function") }),
        }
    }

    fn linkage(&mut self) -> Result<Linkage> {
        let linkage = match self.token {
            Token::Directive("visible") => Linkage::Visible,
            Token::Directive("weak" | "common") => Linkage::Weak,
            Token::Directive("extern") => Linkage::Extern,
            _ => return Ok(Linkage::Internal),
        };
        self.advance()?;
        Ok(linkage)
    }

    fn alias(&mut self, line: u32) -> Result<()> {
        let name = self.name()?.into();
        self.expect(b',')?;
        let target = self.name()?.into();
        self.module.aliases.push(Alias { name, target, line });
        self.expect(b';')
    }

    pub fn file(&mut self, line: u32) -> Result<()> {
        let index = self.count()?;
        let mut path = std::path::PathBuf::new();
        while let Token::Text(part) = self.token {
            path.push(unescape(part));
            self.advance()?;
        }
        self.module.files.insert(index, path.to_string_lossy().into_owned());
        self.skip_line(line)
    }
}

fn parse_version(token: Token) -> Option<u32> {
    let Token::Number(text) = token else { return None };
    let (major, minor) = text.split_once('.')?;
    Some(u32::from(major.parse::<u8>().ok()?) * 10 + u32::from(minor.parse::<u8>().ok()?))
}

fn parse_target(token: Token) -> Option<u32> {
    let Token::Name(name) = token else { return None };
    name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
}

fn parse_number(text: &str) -> Option<Operand> {
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits.trim_end_matches('U'), radix).ok().map(|value| Operand::Integer(value as i64))
    };
    match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Operand::Single),
        Some(("0d" | "0D", digits)) => u64::from_str_radix(digits, 16).ok().map(Operand::Double),
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(|value: f64| Operand::Double(value.to_bits())),
        _ if text.starts_with('0') => integer(text, 8),
        _ => integer(text, 10),
    }
}
