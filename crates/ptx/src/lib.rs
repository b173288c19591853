//! Parses PTX text into functions, variables and instructions.
//!
//! Names are resolved as far as one module allows. What an instruction means is left to the caller: its opcode
//! stays text. Any input gives a [`Module`] or an [`Error`] with its line, within the [`limits`].

mod body;
mod lexer;
mod parser;
mod syntax;
mod variable;

pub use syntax::*;

/// Larger input is refused.
pub mod limits {
    pub const TEXT_BYTES: usize = 1 << 30;
    /// Braces within a function.
    pub const NESTING: usize = 64;
    pub const VARIABLE_BYTES: u64 = 1 << 36;
    pub const ALIGNMENT: u64 = 1 << 16;
    /// Registers that one function mentions.
    pub const REGISTERS: usize = 1 << 20;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}: {message}")]
pub struct Error {
    pub line: u32,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn parse(text: &str) -> Result<Module> {
    if text.len() > limits::TEXT_BYTES {
        return Err(Error { line: 1, message: format!("the text is longer than {} bytes", limits::TEXT_BYTES) });
    }
    parser::Parser::new(text)?.module()
}
