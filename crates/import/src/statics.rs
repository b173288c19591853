//! Decides whether device code may use a variable with static storage, and how it gets there.

use heddle_gimple::{Definition, Id, Variable};
use heddle_ir::{GlobalId, GlobalKind, Operand, Type};

use crate::link::Linker;
use crate::program::{HostSymbol, Storage};
use crate::sources::{Found, Source, spelling};
use crate::tables::is_table;
use crate::translator::Translator;
use crate::{Result, refuse, unsupported};

impl Translator<'_, '_> {
    pub fn address_of_static(&mut self, id: Id) -> Result<Operand> {
        let found = match self.linker.sources.resolve(self.source, id) {
            Ok(found) => found,
            Err(_) if let Some(global) = self.linker.undefined_variable(self.source, id) => {
                return Ok(Operand::Global(global));
            }
            Err(_) if self.is_left_to_later_link(id) => {
                return self.leave_to_later_link(id).map(|()| Operand::int(Type::Ptr, 0));
            }
            Err(refusal) => return Err(refusal),
        };
        let name = spelling(found.symbol);
        let Definition::Variable(variable) = found.definition else {
            return refuse(format!("`{name}` is a variable here, but a function elsewhere"));
        };
        if variable.thread_local {
            return unsupported(format!("the `threadprivate` or thread-local variable `{name}`"));
        }
        let global = if self.is_on_device(found, variable) {
            self.linker.variable(found, self.need())?
        } else if self.code.symbols[&id].constant {
            self.linker.foreign_variable(&found.symbol.name, variable.bytes, Storage::CopyOfHost)
        } else {
            return refuse(format!("device code uses `{name}`, which is neither `declare target` nor `acc declare`"));
        };
        let is_link = self.linker.module.globals[global].kind == GlobalKind::Link;
        Ok(if is_link { self.ir.load(Type::Ptr, Operand::Global(global)) } else { Operand::Global(global) })
    }

    fn is_on_device(&self, found: Found, variable: &Variable) -> bool {
        // A region maps every static variable of its host function, except for those that it declares itself.
        let is_device_function = |owner: Id| {
            let symbol = found.source.code.symbols.get(&owner);
            self.region.is_some() || symbol.is_some_and(|it| self.linker.functions.contains_key(it.name.as_str()))
        };
        let is_constant = variable.artificial || (variable.read_only && variable.initial.is_some());
        variable.declared
            || is_constant
            || found.source.is_library
            || self.linker.program.is_unified
            || variable.owner.is_some_and(is_device_function)
    }
}

impl Linker<'_> {
    /// A variable that no exported code defines, if the runtime can find it all the same.
    pub fn undefined_variable(&mut self, source: Source, id: Id) -> Option<GlobalId> {
        let (symbol, decl) = (&source.code.symbols[&id], source.code.decls.get(&id)?);
        let (is_own, linked_bytes) = match (self.program.host_symbol)(&symbol.name).filter(|_| symbol.public)? {
            HostSymbol::Own { bytes } => (true, bytes),
            HostSymbol::InSharedLibrary { bytes } => (false, bytes),
            HostSymbol::Unresolved => (false, 0),
        };
        // An array may be declared without its length.
        let bytes = linked_bytes.max(source.code.types[decl.ty].bytes.unwrap_or(0));
        let storage = match () {
            // A copy of a table would hold none of the image's numbers of functions.
            _ if is_table(&symbol.name) => return None,
            _ if symbol.constant && bytes > 0 => Storage::CopyOfHost,
            _ if self.program.is_unified => Storage::Host,
            _ if symbol.declared && !is_own => Storage::Elsewhere,
            _ => return None,
        };
        Some(self.foreign_variable(&symbol.name, bytes, storage))
    }
}
