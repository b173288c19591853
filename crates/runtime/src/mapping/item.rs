//! Decodes the three parallel arrays that GCC passes for a directive.
//!
//! GCC's own map kinds come from C and C++, and from Fortran that an earlier Heddle compiled.

pub use super::datum::Motion;
use super::datum::{Datum, Items};
use super::description;
use crate::error::{Result, error};
use crate::host::{self, HostRange, POINTER_BYTES};

/// The top byte of the size in a slot that the plugin added. Below it are a role of 8 bits and two numbers of 24.
const PLUGIN_SLOT: usize = 0x48;

/// For the kinds that name a pointer variable, an item's size is the distance from its target to the mapped part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data(Motion),
    Release,
    Delete,
    /// OpenACC's `no_create`.
    IfPresent,
    /// A section of length 0, or a pointer that no clause names.
    EmptySection,
    /// The base of a structure. Its size counts the items that follow for its members.
    Members,
    /// A Fortran array descriptor. Items for the pointers in it follow.
    Descriptor,
    /// A pointer through which the region reaches mapped data.
    Pointer {
        may_dangle: bool,
    },
    /// A pointer within mapped data, set every time.
    AlwaysPointer,
    Attach {
        may_dangle: bool,
    },
    Detach {
        finalize: bool,
    },
    /// A variable that holds a device address.
    DevicePointer,
    Firstprivate,
    /// The item's address is the value itself.
    Value,
    UseDevice {
        optional: bool,
    },
    /// The region gets the device's address for the base of this datum.
    Base(usize),
    /// The region gets a copy of this datum's holder, which points to the device's data.
    Holder(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub kind: Kind,
    pub address: usize,
    pub size: usize,
    pub alignment: usize,
}

impl Item {
    pub fn new(kind: Kind, host: HostRange) -> Item {
        Item { kind, address: host.start, size: host.len(), alignment: 1 }
    }

    /// The host memory that the item names.
    pub fn range(&self) -> HostRange {
        match self.kind {
            Kind::Pointer { .. } | Kind::AlwaysPointer | Kind::Attach { .. } | Kind::Detach { .. } => {
                HostRange::pointer(self.address)
            }
            Kind::UseDevice { .. } | Kind::Value | Kind::Members => HostRange::new(self.address, 0),
            _ => HostRange::new(self.address, self.size),
        }
    }
}

/// The arguments that every directive's entry point has.
#[derive(Clone, Copy)]
pub struct Clauses {
    pub count: usize,
    pub addresses: *mut usize,
    pub sizes: *const usize,
    pub kinds: *const u16,
}

impl Clauses {
    pub fn items(self) -> Result<Items> {
        // SAFETY: GCC passes three arrays of `count` elements.
        let (addresses, sizes, kinds) = unsafe {
            let count = self.count;
            (host::array(self.addresses, count), host::array(self.sizes, count), host::array(self.kinds, count))
        };
        let (slots, data) = (Vec::with_capacity(self.count), Vec::with_capacity(self.count));
        let mut items = Items { slots, data, ..Items::default() };
        for ((&address, &size), kind) in addresses.iter().zip(sizes).zip(kinds) {
            let [code, log_alignment] = kind.to_le_bytes();
            let unknown = || error!("map kind {code:#x} is unknown").help("upgrade Heddle");
            let (datum, bytes) = (size & 0xff_ffff, size >> 24 & 0xff_ffff);
            let (kind, size) = match (code, size >> 56, size >> 48 & 0xff) {
                (0, PLUGIN_SLOT, 0) => {
                    description::read(HostRange::new(address, bytes), self.count, &mut items)?;
                    (Kind::Value, 0)
                }
                (0, PLUGIN_SLOT, 1) => (Kind::Base(datum), 0),
                (0, PLUGIN_SLOT, 2) => (Kind::Holder(datum), bytes),
                (0, PLUGIN_SLOT, _) => return Err(unknown()),
                _ => (decode(code).ok_or_else(unknown)?, size),
            };
            items.slots.push(Item { kind, address, size, alignment: 1 << log_alignment.min(32) });
        }
        recognize_device_arrays(&mut items.slots);
        for (slot, item) in items.slots.iter_mut().enumerate() {
            // A descriptor of assumed rank is shorter than its type.
            if let Kind::Holder(datum) = item.kind {
                item.size = items.data.get(datum).and_then(Datum::holder).map_or(item.size, HostRange::len);
            }
            items.data.extend(Datum::of_item(slot, item));
        }
        Ok(items)
    }

    /// `use_device` clauses get their answers in place of the addresses.
    pub fn answer(self, slot: usize, address: u64) {
        HostRange::pointer(self.addresses.wrapping_add(slot) as usize).store(&address.to_ne_bytes());
    }
}

/// The numbers are those of `gomp-constants.h`, in GCC 12 to 16.
pub fn decode(code: u8) -> Option<Kind> {
    let motion = Motion { to: code & 1 != 0, from: code & 2 != 0, ..Motion::NONE };
    Some(match code {
        0x00..=0x03 => Kind::Data(motion),
        0x04 => Kind::Pointer { may_dangle: false },
        0x05 => Kind::Descriptor,
        0x06 => Kind::Data(Motion { present: true, ..Motion::NONE }),
        0x07 | 0x1f => Kind::Delete,
        0x08 => Kind::DevicePointer,
        0x09 => Kind::Data(Motion::NONE),
        0x0b => Kind::IfPresent,
        0x0c => Kind::Firstprivate,
        0x0d => Kind::Value,
        0x0e => Kind::UseDevice { optional: false },
        0x0f => Kind::EmptySection,
        0x10 => Kind::UseDevice { optional: true },
        0x11..=0x13 => Kind::Data(Motion { always: true, ..motion }),
        0x17 => Kind::Release,
        0x1c | 0x5c => Kind::Members,
        0x1d => Kind::AlwaysPointer,
        0x1e => Kind::Pointer { may_dangle: true },
        0x50 => Kind::Attach { may_dangle: false },
        0x51 => Kind::Detach { finalize: false },
        0x52 => Kind::Attach { may_dangle: true },
        0x60..=0x63 => Kind::Data(Motion { implicit: true, partial: true, ..motion }),
        0x80..=0x83 => Kind::Data(Motion { forced: true, ..motion }),
        0x95..=0x97 => Kind::Data(Motion { always: true, present: true, ..motion }),
        0xd1 => Kind::Detach { finalize: true },
        _ => return None,
    })
}

/// Fortran's `deviceptr(a)` names the array, and then the dummy argument's pointer if the region uses it.
fn recognize_device_arrays(items: &mut [Item]) {
    for slot in 0..items.len() {
        let array = items[slot];
        if array.kind != Kind::DevicePointer {
            continue;
        }
        let points_to_it = |next: &&mut Item| {
            matches!(next.kind, Kind::Pointer { .. }) && host::load_pointer(next.address) == array.address
        };
        if let Some(pointer) = items.get_mut(slot + 1).filter(points_to_it) {
            (pointer.kind, pointer.size) = (Kind::DevicePointer, POINTER_BYTES);
        } else if array.size == POINTER_BYTES {
            continue;
        }
        items[slot].kind = Kind::Value;
    }
}
