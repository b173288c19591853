//! The compiler's tables of types: how a pointer is held, and what it leads to. `plugin/forms.cc` writes them.

use super::shape::Shape;
use crate::host::{HostRange, POINTER_BYTES, load_pointer};
use crate::registry;

/// Offsets in gfortran's descriptor, which starts with the array's address.
const ELEMENT_BYTES: usize = 16;
const SPAN: usize = 32;
const DIMENSIONS: usize = 40;
const RANK: usize = 28;
/// Each has a stride, a lower bound and an upper bound.
const DIMENSION_BYTES: usize = 24;
/// The offset of the size in gfortran's table of a type.
const TYPE_BYTES: usize = 8;

/// A *holder* is a pointer, a descriptor or the container of a `class` variable. Each starts with the address.
/// Without a holder, a form only lists the components of an element.
#[repr(C, packed)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Form {
    flags: usize,
    /// From the start of the element that it is a component of.
    offset: usize,
    holder_bytes: usize,
    element_bytes: usize,
    /// The rank of a descriptor, or the length of an array that is a part of the element.
    count: usize,
    /// From the holder to the pointer to the type's table, and to a number of characters. 0 for none.
    table: usize,
    length: isize,
    /// From this form to those of the components, in bytes, and how many there are.
    components: isize,
    component_count: usize,
}

/// What becomes of a component when its parent is mapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// It is attached if its target is present.
    Attach,
    /// Its target is mapped if the parent has just been.
    MapWithParent,
    Map,
    /// The parent's clause applies to its target too, in every directive.
    Inherit,
}

impl Form {
    const DESCRIPTOR: usize = 1;
    /// The descriptor's strides count in its `span`.
    const SPANS: usize = 2;
    const ASSUMED_RANK: usize = 4;
    /// No holder: an array of structures within the element.
    const INLINE: usize = 8;
    /// Nothing says how many elements there are.
    const OPEN: usize = 0x10;
    const WRITTEN: usize = 0x20;
    /// The region itself follows the pointer, rather than something that it calls.
    const FOLLOWED: usize = 0x40;
    /// The holder is a variable in a `declare` directive.
    const DECLARED: usize = 0x80;
    const POLICY_SHIFT: usize = 8;
    /// As OpenMP has it for the members of `this` and a lambda's captures.
    const NULL_IF_ABSENT: usize = 0x400;
    /// Deep copy takes the components of a `class` variable's dynamic type.
    const DYNAMIC: usize = 0x800;

    /// # Safety
    /// A table must lie at the address for as long as the result is used.
    pub unsafe fn at(address: usize) -> Option<&'static Form> {
        // SAFETY: the caller's promise. It needs no alignment.
        unsafe { (address as *const Form).as_ref() }
    }

    /// For a descriptor of which nothing but the size is known.
    pub fn of_descriptor(bytes: usize) -> Option<Form> {
        let count = bytes.checked_sub(DIMENSIONS)? / DIMENSION_BYTES;
        (count > 0).then(|| Form { flags: Form::DESCRIPTOR, holder_bytes: bytes, count, ..Form::default() })
    }

    fn has(&self, flag: usize) -> bool {
        self.flags & flag != 0
    }

    pub fn is_inline(&self) -> bool {
        self.has(Form::INLINE)
    }

    pub fn is_open(&self) -> bool {
        self.has(Form::OPEN)
    }

    pub fn is_written(&self) -> bool {
        self.has(Form::WRITTEN)
    }

    pub fn is_followed(&self) -> bool {
        self.has(Form::FOLLOWED)
    }

    pub fn is_null_if_absent(&self) -> bool {
        self.has(Form::NULL_IF_ABSENT)
    }

    /// Whether a descriptor is a pointer's, rather than an allocatable's.
    pub fn is_pointer(&self) -> bool {
        self.has(Form::SPANS)
    }

    pub fn is_declared(&self) -> bool {
        self.has(Form::DECLARED)
    }

    pub fn policy(&self) -> Policy {
        [Policy::Attach, Policy::MapWithParent, Policy::Map, Policy::Inherit][self.flags >> Form::POLICY_SHIFT & 3]
    }

    pub fn may_have_components(&self) -> bool {
        self.component_count > 0 || self.has(Form::DYNAMIC)
    }

    /// The components of what the holder at this address leads to.
    pub fn components(&'static self, holder: usize) -> &'static [Form] {
        let table = (self.has(Form::DYNAMIC) && holder != 0).then(|| load_pointer(holder + self.table));
        // SAFETY: the binary that defines a type stays loaded while objects of that type exist.
        let dynamic = table.and_then(registry::form_of_type).and_then(|form| unsafe { Form::at(form) });
        dynamic.unwrap_or(self).listed_components()
    }

    fn listed_components(&'static self) -> &'static [Form] {
        let first = std::ptr::from_ref(self).expose_provenance().wrapping_add_signed(self.components);
        // SAFETY: they are in the same table.
        unsafe { crate::host::array(std::ptr::with_exposed_provenance(first), self.component_count) }
    }

    /// Where this component is in an element.
    pub fn position(&self, element: usize) -> usize {
        element + self.offset
    }

    pub fn holder(&self, address: usize) -> HostRange {
        let unused = if self.has(Form::ASSUMED_RANK) && self.table == 0 { self.count - self.rank(address) } else { 0 };
        HostRange::new(address, self.holder_bytes.max(POINTER_BYTES) - unused * DIMENSION_BYTES)
    }

    fn rank(&self, holder: usize) -> usize {
        if self.has(Form::ASSUMED_RANK) { self.count.min(load_pointer(holder + RANK) & 0xff) } else { self.count }
    }

    /// All that the holder at this address leads to. It starts at 0 if that is nothing.
    pub fn target(&self, holder: usize) -> Shape {
        if self.is_inline() {
            return Shape::new(
                holder,
                self.element_bytes,
                [(self.count as isize, self.element_bytes as isize)].into_iter(),
            );
        }
        let first = load_pointer(holder);
        if first == 0 || self.is_open() {
            return Shape::single(HostRange::new(first, 0));
        }
        let element = self.element_bytes_at(holder);
        if !self.has(Form::DESCRIPTOR) {
            return Shape::single(HostRange::new(first, element));
        }
        let field = |offset: usize| load_pointer(holder + offset) as isize;
        let unit = if self.has(Form::SPANS) && field(SPAN) != 0 { field(SPAN) } else { element as isize };
        let dimension = |number: usize| {
            let at = DIMENSIONS + number * DIMENSION_BYTES;
            // An argument's first stride may be 0 for 1.
            let stride = if number == 0 && field(at) == 0 { 1 } else { field(at) };
            (field(at + 16).wrapping_sub(field(at + 8)).wrapping_add(1), stride.wrapping_mul(unit))
        };
        Shape::new(first, element, (0..self.rank(holder)).map(dimension))
    }

    fn element_bytes_at(&self, holder: usize) -> usize {
        let length = (self.length != 0).then(|| load_pointer(holder.wrapping_add_signed(self.length)));
        let table = if self.table == 0 { 0 } else { load_pointer(holder + self.table) };
        match length {
            _ if table != 0 => load_pointer(table + TYPE_BYTES) * length.unwrap_or(1).max(1),
            Some(length) => self.element_bytes * length,
            None if self.element_bytes == 0 && self.has(Form::DESCRIPTOR) => load_pointer(holder + ELEMENT_BYTES),
            None => self.element_bytes,
        }
    }
}
