//! Allocatable arrays in `acc declare create`.
//!
//! `allocate` should create such an array on the device too, but gfortran does not tell the runtime. So the array is
//! created when a directive first demands that it be present, and ends once its descriptor says that it is gone.

use super::Model;
use super::enter::Construct;
use super::item::{Item, Kind, Motion};
use super::table::{MappingId, Tenure};
use crate::error::Result;
use crate::host::{HostRange, load_pointer};
use crate::session::Session;

/// Offsets in gfortran's descriptor, which starts with the array's address.
const ELEMENT_BYTES: usize = 16;
const DIMENSIONS: usize = 40;
/// Each has a stride, a lower bound and an upper bound.
const DIMENSION_BYTES: usize = 24;

pub struct Allocatable {
    descriptor: HostRange,
    array: HostRange,
    mapping: MappingId,
}

/// The memory of the array that it describes now, if that is contiguous.
fn array_of(descriptor: HostRange) -> Option<HostRange> {
    let field = |offset: usize| load_pointer(descriptor.start + offset) as isize;
    let mut elements = 1isize;
    for at in (DIMENSIONS..descriptor.len()).step_by(DIMENSION_BYTES) {
        let extent = field(at + 16).checked_sub(field(at + 8))?.checked_add(1)?.max(0);
        elements = Some(elements).filter(|&stride| stride == field(at))?.checked_mul(extent)?;
    }
    let bytes = elements.checked_mul(field(ELEMENT_BYTES))?;
    (field(0) != 0).then(|| HostRange::new(field(0) as usize, bytes as usize))
}

impl Session<'_> {
    pub(super) fn create_declared_arrays(&mut self, items: &[Item], is_update: bool) -> Result<()> {
        for (slot, [data, descriptor]) in items.array_windows().enumerate() {
            let table = &self.state.table;
            if descriptor.kind == Kind::Descriptor
                && descriptor.size > DIMENSIONS
                && matches!(data.kind, Kind::Data(motion) if motion.present || is_update && motion.forced)
                && table.containing(descriptor.range()).is_some_and(|id| table[id].tenure == Tenure::Declared)
                && let Some(array) = array_of(descriptor.range()).filter(|array| array.contains(data.range()))
                && table.find(array).is_none()
            {
                // The slots keep their numbers, and so their names.
                let mut creation = vec![Item::new(Kind::Value, HostRange::default()); slot];
                let pointer = Item::new(Kind::Pointer { may_dangle: false }, HostRange::new(descriptor.address, 0));
                creation.extend([Item::new(Kind::Data(Motion::NONE), array), *descriptor, pointer]);
                self.map(&creation, Model::OpenAcc, Construct::Dynamic)?;
                let created = self.state.table.find(array);
                let descriptor = descriptor.range();
                self.state.allocatables.extend(created.map(|mapping| Allocatable { descriptor, array, mapping }));
            }
        }
        Ok(())
    }

    pub fn forget_deallocated_arrays(&mut self) -> Result<()> {
        let table = &self.state.table;
        // A shared library that has been closed takes its descriptors with it.
        let is_gone =
            |it: &Allocatable| table.find(it.descriptor).is_none() || array_of(it.descriptor) != Some(it.array);
        let gone: Vec<_> = self.state.allocatables.iter().filter(|it| is_gone(it)).map(|it| it.mapping).collect();
        if !gone.is_empty() {
            self.state.allocatables.retain(|it| !gone.contains(&it.mapping));
            self.wait_for_async_queues()?;
        }
        gone.into_iter().try_for_each(|id| self.remove_mapping(id))
    }
}
