//! The framing of units in an object's section.
//!
//! A record is the magic, the version (`u32`), the lengths of the two parts (`u64` each, all little-endian), the
//! index in JSON, and the code in JSON. The linker concatenates records, perhaps with zeros between them.

use serde::Deserialize;

/// The section, not allocated, that holds the records.
pub const SECTION: &str = ".heddle.gimple";
pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"HEDDLGMP";

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("the offloaded code in an object file is damaged ({0}); compile it again")]
    Damaged(String),
    #[error(
        "an object file's offloaded code has format version {0}, but this Heddle reads version {VERSION}; \
         compile it again, or link with the Heddle that compiled it"
    )]
    UnknownVersion(u32),
}

/// What one run of the compiler exported. Only the index has been parsed.
#[derive(Clone, Debug)]
pub struct Unit {
    pub index: Index,
    code: Vec<u8>,
}

/// What a link needs to know of a unit that it may never use.
#[derive(Clone, Debug, Deserialize)]
pub struct Index {
    /// The main source file.
    pub source: String,
    /// The symbols that other units can name.
    pub defines: Vec<String>,
    /// It has a region, or a variable that the runtime must find.
    pub has_entries: bool,
}

impl Unit {
    pub fn code(&self) -> Result<serde_json::Value, FormatError> {
        serde_json::from_slice(&self.code).map_err(|error| damaged(format!("{}: {error}", self.index.source)))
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
    if version != VERSION {
        return Err(FormatError::UnknownVersion(version));
    }
    let index_length = u64::from_le_bytes(take_array(bytes)?);
    let code_length = u64::from_le_bytes(take_array(bytes)?);
    let index = serde_json::from_slice(take(bytes, index_length as usize)?).map_err(damaged)?;
    Ok(Unit { index, code: take(bytes, code_length as usize)?.to_vec() })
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
