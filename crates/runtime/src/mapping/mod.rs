//! The device data environment, which OpenMP and OpenACC share.
//!
//! Each item of a directive is a [`datum`], from the plugin's [`description`] or decoded from GCC's kinds by [`item`].
//! [`enter`] and [`exit`] count references, [`placement`] finds room, [`components`] follows a type's [`form`],
//! [`pointers`] gives the pointers in mapped data their device addresses, and [`copy`] moves the rest.

mod accessories;
mod allocatable;
mod components;
mod copy;
pub mod datum;
mod description;
pub mod enter;
mod exit;
pub mod form;
mod in_place;
pub mod item;
mod placement;
mod pointers;
mod results;
mod shape;
pub mod table;

pub use allocatable::Allocatables;
pub use copy::Direction;
pub use datum::Items;
pub use exit::Frames;

use self::datum::Datum;
use self::table::{Mapping, MappingId, Tenure};
use crate::error::{Error, Result, error};
use crate::host::HostRange;
use crate::memory::Word;
use crate::module::Link;
use crate::session::Session;
use crate::source::Origin;
use crate::unified;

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
        self.observe_mapping(&mapping, true);
        let id = self.state.table.insert(mapping);
        self.set_links(host).map(|()| id)
    }

    pub fn remove_mapping(&mut self, id: MappingId) -> Result<()> {
        let Some(mapping) = self.state.table.remove(id) else { return Ok(()) };
        self.set_links(mapping.host)?;
        self.gpu.checker().inspect(|checker| checker.forget(mapping.device.value));
        self.observe_mapping(&mapping, false);
        if mapping.tenure == Tenure::Declared {
            let arrays = self.state.allocatables.forget_holders(mapping.host);
            arrays.into_iter().try_for_each(|id| self.remove_mapping(id))?;
        }
        self.release_block(mapping.device)
    }

    /// If this memory is part of a `link` variable, points the device code to wherever that now is.
    pub fn set_links(&mut self, host: HostRange) -> Result<()> {
        let Some(Link { variable, pointers }) = self.state.modules.link_for(host) else { return Ok(()) };
        let table = &self.state.table;
        let mapping = table.find(host).or_else(|| table.find(variable));
        let value = mapping.map_or(Word::default(), |id| table[id].translate(variable.start));
        pointers.into_iter().try_for_each(|(_, pointer)| self.write_pointer(Word::plain(pointer), value))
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
        let word = word.or(unified::is_on().then_some(Word::plain(address as u64)));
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
    fn size_unknown(&self, datum: &Datum) -> Error {
        let what = self.source.slot(datum.name).describe(format_args!("at {:#x}", datum.span().start));
        error!("the size of {what} is not known, so it cannot be copied to or from device {}", self.context.number)
            .help("name a section with its last bound in a clause")
    }

    #[cold]
    pub fn with_overlaps(&self, error: Error, host: HostRange) -> Error {
        let table = &self.state.table;
        table.overlapping(host).take(OVERLAPS_LISTED).fold(error, |error, id| error.note(&table[id]))
    }
}
