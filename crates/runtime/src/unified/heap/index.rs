//! Says without a lock whether an address is in the heap, and in which size of block.

use std::sync::atomic::{AtomicU16, Ordering};

use once_cell::race::OnceBox;

use super::Kind;
use crate::host::HostRange;

/// The heap owns whole pages of this size.
pub const PAGE_BYTES: usize = 64 << 10;
/// Two levels of this many entries cover 48 bits of address.
const ENTRIES: usize = 1 << 16;

/// Unlike `OnceLock`, these start as zeros, and so take no room in the library.
static ROOT: [OnceBox<Box<[AtomicU16]>>; ENTRIES] = [const { OnceBox::new() }; ENTRIES];

#[derive(Clone, Copy)]
pub struct Page {
    pub kind: Kind,
    /// The size class of its slab, or `None` in a large block.
    pub class: Option<usize>,
    /// Its place in the slab.
    pub number: usize,
}

impl Page {
    const OWNED: u16 = 1 << 15;
    const MANAGED: u16 = 1 << 14;

    fn encode(self) -> u16 {
        let kind = if self.kind == Kind::Managed { Page::MANAGED } else { 0 };
        Page::OWNED | kind | (self.class.map_or(0, |class| class as u16 + 1) << 6) | self.number as u16
    }

    fn decode(bits: u16) -> Option<Page> {
        let kind = if bits & Page::MANAGED != 0 { Kind::Managed } else { Kind::Pinned };
        let (class, number) = (usize::from(bits >> 6 & 0xff).checked_sub(1), usize::from(bits & 0x3f));
        (bits != 0).then_some(Page { kind, class, number })
    }
}

#[inline]
pub fn page_at(address: usize) -> Option<Page> {
    let page = address / PAGE_BYTES;
    Page::decode(ROOT.get(page / ENTRIES)?.get()?[page % ENTRIES].load(Ordering::Relaxed))
}

/// `page` gets the place of each page in the range.
pub fn set(range: HostRange, page: impl Fn(usize) -> Option<Page>) {
    for (number, at) in (range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES)).enumerate() {
        let leaf = ROOT[at / ENTRIES].get_or_init(|| Box::new((0..ENTRIES).map(|_| AtomicU16::new(0)).collect()));
        leaf[at % ENTRIES].store(page(number).map_or(0, Page::encode), Ordering::Relaxed);
    }
}
