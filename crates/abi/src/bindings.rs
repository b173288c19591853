//! What the runtime fills in when it loads an image, so that all images and the host agree on addresses.
//!
//! A function's or a type table's identity on the device is its host address, and a variable has one place on each
//! device. Host symbols go by their names in the exported code. A name that ends in `@` and a unit's checksum is one
//! that the shared library with that unit hides.

use serde::{Deserialize, Serialize};

/// The device library's variable that describes the directory: its address, and the number of its slots less one.
pub const DIRECTORY: &str = "__heddle_directory_v1";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bindings {
    /// The public names whose host addresses the host's linker supplies, or 0 where it has none.
    pub linked_names: Vec<String>,
    pub shared: Vec<SharedVariable>,
    /// Constants whose contents come from the host.
    pub copies: Vec<HostCopy>,
    pub relocations: Vec<Relocation>,
    /// The array in the PTX that has a word for each of `counterparts`.
    pub counterparts_symbol: String,
    pub counterparts: Vec<Counterpart>,
    /// The image is stale unless the process has all of these.
    pub borrowed: Vec<Borrowed>,
    /// The regions that could call more if a later link compiled them again.
    pub open_regions: Vec<String>,
    /// Of several images that have a region, the one with the highest rank runs it.
    pub rank: u32,
    /// Device code has the host run regions.
    pub has_host_regions: bool,
}

/// A variable that device code reaches through a pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedVariable {
    pub name: String,
    pub bytes: u64,
    /// Whether this image can give it a place, if no other has.
    pub is_defined: bool,
    /// The variable in the PTX that holds its first bytes. The rest are 0.
    pub initial_symbol: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostCopy {
    pub name: String,
    pub symbol: String,
    pub bytes: u64,
}

/// A word in a variable of the PTX that gets an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub symbol: String,
    pub offset: u64,
    pub target: Address,
    pub addend: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    /// A function's or a table's. If the host has none, it is made from the name.
    Identity(String),
    HostVariable(String),
    /// An index into [`Bindings::shared`].
    Shared(usize),
}

/// A function or a table that the directory leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counterpart {
    pub name: String,
    /// 0 for a function.
    pub table_bytes: u64,
}

/// A shared library's object whose code the image holds a copy of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Borrowed {
    pub library: String,
    pub source: String,
    pub digest: u64,
}

/// Marks a key that leads from a table's copy back to the host's.
pub const REVERSE_KEY: u64 = 1 << 63;

/// The directory is a hash table of pairs, key and value, with linear probing. A key of 0 is a free slot.
/// `device/identity.c` searches it.
pub fn directory(pairs: &[(u64, u64)]) -> Vec<[u64; 2]> {
    let mut slots = vec![[0; 2]; (4 * pairs.len()).next_power_of_two()];
    let mask = slots.len() - 1;
    for &(key, value) in pairs {
        let mut at = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while ![0, key].contains(&slots[at][0]) {
            at = (at + 1) & mask;
        }
        if slots[at][0] == 0 {
            slots[at] = [key, value];
        }
    }
    slots
}
