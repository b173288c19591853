//! The device data environment, which OpenMP and OpenACC share.
//!
//! [`enter`] and [`exit`] count references, [`pointers`] gives the pointers in mapped data their device addresses,
//! and [`copy`] moves the rest.

mod copy;
pub mod enter;
mod exit;
pub mod item;
mod pointers;
pub mod table;

pub use copy::Direction;
pub use exit::Frames;

use self::table::{Mapping, MappingId, Tenure};
use crate::error::{Error, Result, error};
use crate::host::HostRange;
use crate::memory::Word;
use crate::session::Session;
use crate::source::Origin;

/// A message lists at most this many mappings that overlap a variable.
const OVERLAPS_LISTED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    OpenMp,
    OpenAcc,
}

impl Session<'_> {
    /// The mapping takes over one use of the block.
    pub fn add_mapping(&mut self, host: HostRange, device: Word, origin: Origin, tenure: Tenure) -> Result<MappingId> {
        self.gpu.checker().inspect(|checker| checker.describe(device.value, host, &origin));
        let mapping = Mapping::new(host, device, origin, tenure, self.traffic.directive);
        if let Some((pointer, variable)) = self.state.modules.link_for(host) {
            self.write_pointer(Word::plain(pointer), mapping.translate(variable.start))?;
        }
        self.observe_mapping(&mapping, true);
        Ok(self.state.table.insert(mapping))
    }

    pub fn remove_mapping(&mut self, id: MappingId) -> Result<()> {
        let Some(mapping) = self.state.table.remove(id) else { return Ok(()) };
        if let Some((pointer, variable)) = self.state.modules.link_for(mapping.host)
            && self.state.table.find(variable).is_none()
        {
            self.write_pointer(Word::plain(pointer), Word::default())?;
        }
        self.gpu.checker().inspect(|checker| checker.forget(mapping.device.value));
        self.observe_mapping(&mapping, false);
        self.release_block(mapping.device)
    }

    /// Gives host memory a place in device memory that the program allocated.
    pub fn associate(&mut self, host: HostRange, device: u64) -> Result<()> {
        let block = self.adopt_block(device, host.len());
        self.add_mapping(host, block, self.source.slot(0), Tenure::Associated).map(drop)
    }

    /// The device address of mapped data, for the program to use as it likes.
    pub fn device_address(&mut self, address: usize) -> Result<Option<u64>> {
        let table = &self.state.table;
        let word = table.holding(address).map(|id| table[id].translate(address));
        word.map(|word| self.disclose(word)).transpose()
    }

    /// Such as "`a` (400 bytes at 0x1000) is only partly present on device 0", with the mappings that overlap it.
    #[cold]
    pub fn not_present(&self, origin: &Origin, host: HostRange) -> Error {
        let (what, number) = (origin.describe(host), self.context.number);
        match self.state.table.find(host) {
            Some(_) => self.with_overlaps(error!("{what} is only partly present on device {number}"), host),
            None => error!("{what} is not present on device {number}"),
        }
    }

    #[cold]
    pub fn with_overlaps(&self, error: Error, host: HostRange) -> Error {
        let table = &self.state.table;
        table.overlapping(host).take(OVERLAPS_LISTED).fold(error, |error, id| error.note(&table[id]))
    }
}
