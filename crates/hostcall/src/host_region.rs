//! The messages of reverse offloading. The runtime, which knows the mappings, does the work.

use crate::message::{Fields, text_words};

/// A slot of the region as GCC would pass it to the runtime, but with a device address.
#[derive(Clone, Copy)]
pub struct DeviceItem {
    pub address: u64,
    pub size: u64,
    pub kind: u16,
}

/// An error is the text of a fault.
pub trait HostRegions: Send + Sync {
    /// How many bytes of each item the host needs.
    fn plan(&self, items: &[DeviceItem]) -> Result<Vec<u64>, String>;
    /// Returns the bytes to store at each item's address.
    fn run(&self, region: &str, items: &[DeviceItem], contents: &[&[u8]]) -> Result<Vec<Vec<u8>>, String>;
}

pub fn plan(host: &dyn HostRegions, fields: &mut Fields) -> Option<Result<Vec<u64>, String>> {
    Some(host.plan(&read_items(fields)?))
}

pub fn run(host: &dyn HostRegions, fields: &mut Fields) -> Option<Result<Vec<u64>, String>> {
    let (items, region) = (read_items(fields)?, fields.string()?);
    let contents = items.iter().map(|_| fields.text()).collect::<Option<Vec<_>>>()?;
    let results = host.run(&region, &items, &contents);
    Some(results.map(|results| results.iter().flat_map(|bytes| text_words(bytes)).collect()))
}

fn read_items(fields: &mut Fields) -> Option<Vec<DeviceItem>> {
    let count = fields.word()?;
    let read = |_| Some(DeviceItem { address: fields.word()?, size: fields.word()?, kind: fields.word()? as u16 });
    (0..count).map(read).collect()
}
