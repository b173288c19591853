//! Finds the definition that a symbol has in the whole program, parsing units as they are needed.

use std::cell::OnceCell;

use heddle_gimple::{Code, Definition, Id, Symbol, Unit};
use rustc_hash::FxHashMap;

use crate::{Refusal, Result, refuse};

pub struct Sources<'a> {
    /// The program's, then the library's.
    units: Vec<(&'a Unit, OnceCell<Code>)>,
    program_units: usize,
    definers: FxHashMap<&'a str, usize>,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub code: &'a Code,
    pub is_library: bool,
}

/// A symbol that has a definition, and is no alias.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub source: Source<'a>,
    pub id: Id,
    pub symbol: &'a Symbol,
    pub definition: &'a Definition,
}

impl<'a> Sources<'a> {
    pub fn new(program: &'a [Unit], library: &'a [Unit]) -> Sources<'a> {
        let units: Vec<_> = program.iter().chain(library).map(|unit| (unit, OnceCell::new())).collect();
        let indices = || units.iter().map(|(unit, _)| &unit.index).enumerate();
        // The library comes before weak definitions, among which are the inline wrappers of the host's C library.
        // A common block is `declare target` if any unit says so.
        let strong = indices().map(|(number, index)| (number, &index.defines));
        let (listing, others): (Vec<_>, Vec<_>) = indices().partition(|(_, index)| index.has_entries);
        let weak = listing.into_iter().chain(others).map(|(number, index)| (number, &index.defines_weakly));
        let mut definers = FxHashMap::default();
        for (number, names) in strong.chain(weak) {
            for name in names {
                definers.entry(name.as_str()).or_insert(number);
            }
        }
        Sources { units, program_units: program.len(), definers }
    }

    /// The units that have regions or `declare target` variables.
    pub fn with_entries(&self) -> impl Iterator<Item = Result<Source<'_>>> {
        (0..self.program_units)
            .filter(|&number| self.units[number].0.index.has_entries)
            .map(|number| self.parse(number))
    }

    fn parse(&self, number: usize) -> Result<Source<'_>> {
        let (unit, cell) = &self.units[number];
        let code = match cell.get() {
            Some(code) => code,
            None => unit.code().map(|code| cell.get_or_init(|| code)).or_else(|error| refuse(error.to_string()))?,
        };
        Ok(Source { code, is_library: number >= self.program_units })
    }

    pub fn defines(&self, name: &str) -> bool {
        self.definers.contains_key(name)
    }

    /// `spelling` is what an error calls it.
    pub fn find(&self, name: &str, spelling: &str) -> Result<Found<'_>> {
        let Some(&number) = self.definers.get(name) else { return Err(missing(name, spelling)) };
        let source = self.parse(number)?;
        let defined = source.code.symbols.iter().find(|(_, symbol)| symbol.name == name && symbol.definition.is_some());
        self.definition(source, *defined.ok_or_else(|| missing(name, spelling))?.0)
    }

    pub fn resolve<'s>(&'s self, source: Source<'s>, id: Id) -> Result<Found<'s>> {
        let symbol = &source.code.symbols[&id];
        let is_final = !symbol.public || (symbol.definition.is_some() && !symbol.weak);
        if is_final { self.definition(source, id) } else { self.find(&symbol.name, spelling(symbol)) }
    }

    fn definition<'s>(&'s self, source: Source<'s>, id: Id) -> Result<Found<'s>> {
        let symbol = &source.code.symbols[&id];
        match &symbol.definition {
            Some(Definition::Alias(target)) => self.definition(source, *target),
            Some(definition) => Ok(Found { source, id, symbol, definition }),
            None => Err(missing(&symbol.name, spelling(symbol))),
        }
    }
}

/// As the programmer knows it.
pub fn spelling(symbol: &Symbol) -> &str {
    let name = symbol.source_name.strip_prefix("__builtin_").unwrap_or(&symbol.source_name);
    if name.is_empty() { &symbol.name } else { name }
}

fn missing(name: &str, spelling: &str) -> Refusal {
    Refusal { message: format!("`{spelling}` has no definition for the device"), missing: Some(name.into()) }
}
