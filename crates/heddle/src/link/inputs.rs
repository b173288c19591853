//! All that the device link takes from the host's: the exported code of the program and of its shared libraries.

use anyhow::{Context, Result, bail};
use heddle_abi::bindings::Borrowed;
use heddle_gimple::{Unit, read_units};
use heddle_import::program::{HostSymbol, Linkage, Program, SharedLibrary};
use heddle_import::{Failure, Target};
use heddle_ir::Module;

use super::elf::{self, HostProgram};
use super::host::Linker;
use super::libraries::{self, Library};
use crate::driver::Settings;
use crate::embedded::RUNTIME_LIBRARY;

pub struct Inputs {
    pub program: HostProgram,
    pub units: Vec<Unit>,
    libraries: Vec<Library>,
    /// One for each of `libraries`.
    lent: Vec<SharedLibrary>,
    is_shared_library: bool,
}

impl Inputs {
    pub fn gather(program: HostProgram, linker: &Linker) -> Result<Inputs> {
        let units = read_units(&program.records).map_err(|error| elf::blame(&linker.inputs(), error))?;
        let (libraries, mut lent, mut ranks) = (libraries::find(linker), Vec::new(), Vec::new());
        for library in &libraries {
            let name = || library.path.display().to_string();
            let mut units = read_units(&library.contents.lent_records).with_context(name)?;
            // A program could not tell if an older one had been replaced.
            units.retain(|unit| unit.version > 1);
            let image = (!units.is_empty() && library.contents.has_image).then(|| elf::read_image(&library.path));
            let bindings = image.transpose()?.map(|image| image.bindings).unwrap_or_default();
            let exports = if units.is_empty() { Default::default() } else { library.exports().clone() };
            ranks.push(bindings.rank);
            lent.push(SharedLibrary { units, exports, open_regions: bindings.open_regions });
        }
        let offers =
            |units: &[Unit]| units.iter().any(|it| !(it.index.tables.is_empty() && it.index.addressed.is_empty()));
        let offering = lent.iter().filter(|it| offers(&it.units)).count() + usize::from(offers(&units));
        for (library, rank) in lent.iter_mut().zip(ranks) {
            if rank > 0 && offering == usize::from(offers(&library.units)) {
                library.open_regions.clear();
            }
        }
        Ok(Inputs { program, units, libraries, lent, is_shared_library: linker.makes_shared_library() })
    }

    pub fn needs_image(&self) -> bool {
        self.program.has_table
            || self.units.iter().any(|unit| unit.index.has_entries)
            || self.lent.iter().any(|library| !library.open_regions.is_empty())
    }

    pub fn has_library_that_offloads(&self) -> bool {
        self.libraries.iter().any(|it| it.contents.needed.iter().any(|name| name.as_os_str() == RUNTIME_LIBRARY))
    }

    /// Those of the link, completed by those of the objects, which must agree on the kind of memory.
    pub fn settings(&self, of_link: &Settings) -> Result<Settings> {
        let mut settings = of_link.with_those_of(self.units.iter().map(|unit| unit.index.options.as_str()));
        let is_unified = |unit: &Unit| {
            unit.index.requires_unified
                || Settings::default().with_those_of([&*unit.index.options].into_iter()).unified_memory
        };
        let has_directives = |unit: &&Unit| unit.index.has_directives || unit.index.has_entries;
        let all = || self.units.iter().chain(self.lent.iter().flat_map(|library| &library.units));
        let unified = self.units.iter().chain(all().filter(has_directives)).find(|unit| is_unified(unit));
        settings.unified_memory |= unified.is_some();
        let separate: Vec<_> =
            all().filter(has_directives).filter(|it| !is_unified(it)).map(|it| &*it.index.source).collect();
        if settings.unified_memory && !separate.is_empty() {
            bail!(
                "{} uses unified memory, but {} did not when compiled; \
                 give -foffload-memory=unified to every file with directives, or to none",
                unified.map_or("the link", |unit| &unit.index.source),
                separate.join(", ")
            );
        }
        Ok(settings)
    }

    pub fn import(
        &self,
        device_library: &[Unit],
        settings: &Settings,
        target: Target,
    ) -> Result<(Module, Linkage), Failure> {
        let program = Program {
            units: &self.units,
            libraries: &self.lent,
            device_library,
            is_shared_library: self.is_shared_library,
            is_unified: settings.unified_memory,
            host_symbol: &|name| self.host_symbol(name),
        };
        heddle_import::import(&program, target)
    }

    fn host_symbol(&self, name: &str) -> Option<HostSymbol> {
        // An executable's symbols include its copies of libraries' variables.
        let in_library = self.library_with(name).map(|it| HostSymbol::InSharedLibrary { bytes: it.exports()[name] });
        let own = || self.program.variables.get(name).map(|&bytes| HostSymbol::Own { bytes });
        in_library.or_else(own).or(self.program.unresolved.contains(name).then_some(HostSymbol::Unresolved))
    }

    pub fn library_with(&self, name: &str) -> Option<&Library> {
        self.libraries.iter().find(|library| library.exports().contains_key(name))
    }

    pub fn borrowed(&self, linkage: &Linkage) -> Vec<Borrowed> {
        let describe = |it: &heddle_import::program::Borrowed| Borrowed {
            library: self.libraries[it.library].name(),
            source: it.source.clone(),
            digest: it.digest,
        };
        linkage.borrowed.iter().map(describe).collect()
    }

    /// With the libraries whose code the image has, which `--as-needed` drops if only the device uses them.
    pub fn keep_lenders(&self, linker: &Linker, borrowed: &[Borrowed]) -> Linker {
        let lenders = self.libraries.iter().filter(|library| borrowed.iter().any(|it| it.library == library.name()));
        lenders.fold(linker.clone(), |linker, library| linker.with_needed(&library.root))
    }
}
