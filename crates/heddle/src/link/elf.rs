//! Reads linked programs, and writes the object that holds an image.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use heddle_abi::{Image, host_table, image};
use object::read::elf::ElfFile64;
use object::write::{self, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, Object, ObjectSection, ReadCache, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope,
};

use super::runtime;

type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

/// What the host's link shows of the program's offloading.
#[derive(Default)]
pub struct HostProgram {
    /// The exported records of all its objects.
    pub records: Vec<u8>,
    pub has_table: bool,
    /// The names that it leaves to shared libraries.
    pub imports: Vec<String>,
    /// None if it is not a 64-bit program.
    pub machine: Option<(Architecture, Endianness)>,
}

impl HostProgram {
    pub fn read(path: &Path) -> Result<HostProgram> {
        let file = open(path)?;
        let Ok(elf) = Elf::parse(&file) else { return Ok(HostProgram::default()) };
        Ok(HostProgram {
            records: section(&elf, heddle_gimple::SECTION)?.unwrap_or_default().to_vec(),
            has_table: elf.section_by_name(host_table::SECTION).is_some(),
            imports: elf.imports()?.iter().map(|import| String::from_utf8_lossy(import.name()).into()).collect(),
            machine: Some((elf.architecture(), elf.endianness())),
        })
    }

    /// What a link of these objects will show, if no library adds to it. The linker reports those that are unreadable.
    pub fn foresee<'a>(objects: impl Iterator<Item = &'a Path>) -> HostProgram {
        objects.flat_map(HostProgram::read).fold(HostProgram::default(), |mut all, object| {
            all.records.extend(object.records);
            HostProgram { has_table: all.has_table || object.has_table, machine: all.machine.or(object.machine), ..all }
        })
    }

    pub fn launches_regions(&self) -> bool {
        self.imports.iter().any(|name| name == "GOMP_target_ext" || name == "GOACC_parallel_keyed")
    }

    pub fn runtime_calls(&self) -> Result<BTreeSet<&str>> {
        runtime::functions_among(self.imports.iter().map(String::as_str))
    }
}

/// The names that a shared library defines.
pub fn exports(library: &[u8]) -> Result<HashSet<&[u8]>> {
    Ok(ElfFile64::<Endianness>::parse(library)?.exports()?.iter().map(|export| export.name()).collect())
}

pub fn read_image(program: &Path) -> Result<Image> {
    let (file, name) = (open(program)?, program.display());
    let elf = Elf::parse(&file).ok().with_context(|| format!("{name} is not a 64-bit ELF program or library"))?;
    let bytes = section(&elf, image::SECTION)?.with_context(|| {
        format!("{name} has no device code; that is made when Heddle links a program or library with regions")
    })?;
    Image::decode(bytes).with_context(|| name.to_string())
}

/// An object with `image` between the two symbols that `register.c` names.
pub fn image_object(image: &Image, (architecture, endianness): (Architecture, Endianness)) -> Result<Vec<u8>> {
    let mut object = write::Object::new(BinaryFormat::Elf, architecture, endianness);
    let section = object.add_section(Vec::new(), image::SECTION.into(), SectionKind::ReadOnlyData);
    let bytes = image.encode();
    for (name, value) in [("__heddle_image_start", 0), ("__heddle_image_stop", bytes.len() as u64)] {
        object.add_symbol(write::Symbol {
            name: name.into(),
            value,
            size: 0,
            kind: SymbolKind::Data,
            scope: SymbolScope::Linkage,
            weak: false,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        });
    }
    object.set_section_data(section, bytes, 8);
    // Without this mark the linker would make the stack executable.
    object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    Ok(object.write()?)
}

fn open(path: &Path) -> Result<ReadCache<File>> {
    File::open(path).map(ReadCache::new).with_context(|| format!("cannot read {}", path.display()))
}

fn section<'a>(elf: &Elf<'a>, name: &str) -> Result<Option<&'a [u8]>> {
    Ok(elf.section_by_name(name).map(|section| section.data()).transpose()?)
}
