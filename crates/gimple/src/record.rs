//! The framing of units in an object's section.
//!
//! A record is the magic, the version (`u32`), and two parts in JSON: the index and the code. Each part follows its
//! length and its checksum (`u64` each, all little-endian). The linker concatenates records, perhaps with zeros
//! between them.

use serde::Deserialize;

use crate::Code;

/// The section, not allocated, that holds the records.
pub const SECTION: &str = ".heddle.gimple";
/// Every earlier version is read too: what a later one adds is optional.
pub const VERSION: u32 = 2;
const MAGIC: &[u8; 8] = b"HEDDLGMP";

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("the offloaded code in an object file is damaged ({0}); compile it again")]
    Damaged(String),
    #[error(
        "an object file's offloaded code has format version {0}, but this Heddle reads only up to {VERSION}; \
         upgrade Heddle"
    )]
    UnknownVersion(u32),
}

/// What one run of the compiler exported. Only the index has been parsed.
#[derive(Clone, Debug)]
pub struct Unit {
    pub version: u32,
    pub index: Index,
    /// The checksum of the code.
    pub digest: u64,
    code: String,
}

/// What a link needs to know of a unit that it may never use.
#[derive(Clone, Debug, Deserialize)]
pub struct Index {
    /// The main source file.
    pub source: String,
    /// The symbols that other units can name.
    pub defines: Vec<String>,
    /// More of them, which any other definition replaces: inline functions, templates, common blocks.
    pub defines_weakly: Vec<String>,
    /// The plugin's `options` argument.
    pub options: String,
    /// It has a region, or a variable that the runtime must find.
    #[serde(default)]
    pub has_entries: bool,
    /// It has a region or a data directive.
    #[serde(default)]
    pub has_directives: bool,
    /// It has `requires unified_shared_memory`.
    #[serde(default)]
    pub requires_unified: bool,
    /// The virtual tables and Fortran's tables of types that it defines.
    #[serde(default)]
    pub tables: Vec<String>,
    /// The public functions that it defines and marks for the device.
    #[serde(default)]
    pub routines: Vec<String>,
    /// The functions, its own or another file's, whose addresses it takes outside those tables.
    #[serde(default)]
    pub addressed: Vec<String>,
}

impl Unit {
    pub fn code(&self) -> Result<Code, FormatError> {
        let mut reader = serde_json::Deserializer::from_str(&self.code);
        // Each scope with a destructor nests the rest of its block.
        reader.disable_recursion_limit();
        Code::deserialize(&mut reader).map_err(|error| damaged(format!("{}: {error}", self.index.source)))
    }
}

pub fn read_units(mut section: &[u8]) -> Result<Vec<Unit>, FormatError> {
    let mut units = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        units.push(read_unit(&mut section)?);
    }
    Ok(units)
}

fn read_unit(bytes: &mut &[u8]) -> Result<Unit, FormatError> {
    if take_array(bytes)? != *MAGIC {
        return Err(damaged("a record does not start with Heddle's mark"));
    }
    let version = u32::from_le_bytes(take_array(bytes)?);
    if !(1..=VERSION).contains(&version) {
        return Err(FormatError::UnknownVersion(version));
    }
    let index = serde_json::from_str(&take_part(bytes)?.0).map_err(damaged)?;
    let (code, digest) = take_part(bytes)?;
    Ok(Unit { version, index, digest, code })
}

/// With its checksum. A file's name need not be UTF-8.
fn take_part(bytes: &mut &[u8]) -> Result<(String, u64), FormatError> {
    let length = u64::from_le_bytes(take_array(bytes)?);
    let expected = u64::from_le_bytes(take_array(bytes)?);
    let part = take(bytes, length as usize)?;
    if checksum(part) == expected {
        Ok((String::from_utf8_lossy(part).into_owned(), expected))
    } else {
        Err(damaged("a checksum is wrong"))
    }
}

/// FNV-1a
fn checksum(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn damaged(why: impl ToString) -> FormatError {
    FormatError::Damaged(why.to_string())
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], FormatError> {
    bytes.split_off(..length).ok_or_else(|| damaged("a record is cut short"))
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], FormatError> {
    take(bytes, N)?.try_into().map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record() -> Vec<u8> {
        let index = r#"{"source":"a.c","defines":["f"],"defines_weakly":[],"options":""}"#;
        let code = r#"{"files":[],"types":[],"decls":{},"symbols":{},"regions":[],"initializers":[]}"#;
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        for part in [index.as_bytes(), code.as_bytes()] {
            bytes.extend([&(part.len() as u64).to_le_bytes(), &checksum(part).to_le_bytes(), part].concat());
        }
        bytes
    }

    #[test]
    fn records_may_have_padding_between_them() {
        let units = read_units(&[record(), vec![0; 5], record()].concat()).unwrap();
        assert_eq!(units.len(), 2);
        assert_eq!(units[1].index.defines, ["f"]);
        assert!(units[1].code().unwrap().regions.is_empty());
    }

    #[test]
    fn every_flipped_byte_and_every_cut_is_noticed() {
        for at in 0..record().len() {
            let mut bytes = record();
            assert!(at == 0 || read_units(&bytes[..at]).is_err(), "cut at {at}");
            bytes[at] ^= 0x10;
            assert!(read_units(&bytes).is_err(), "flipped at {at}");
        }
    }
}
