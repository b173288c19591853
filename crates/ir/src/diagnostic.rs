//! What the compiler tells the programmer. The command renders it.

use crate::{Location, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    /// For `-fopt-info-omp`.
    Remark,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourcePlace {
    pub file: String,
    /// 0 if unknown, as `column`.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: SourcePlace,
    pub message: String,
    pub notes: Vec<(SourcePlace, String)>,
}

impl Module {
    pub fn place(&self, location: Location) -> SourcePlace {
        SourcePlace { file: self.file_of(location).to_owned(), line: location.line, column: location.column }
    }

    pub fn diagnostic(&self, severity: Severity, location: Location, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity, place: self.place(location), message: message.into(), notes: Vec::new() }
    }
}
