//! Reverse offloading: runs the body of `target device(ancestor: 1)` while a device thread waits.
//!
//! An item that the host has mapped is its original here. Any other gets a copy for as long as the body runs.
//!
//! This happens on the thread that serves the device's messages. The thread that launched the kernel may hold the
//! device's lock, so each launch leaves here a list of the mappings.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use heddle_hostcall::{DeviceItem, HostRegions};

use crate::host::{HostRange, POINTER_BYTES};
use crate::libgomp::HostFunction;
use crate::mapping::item::{self, Item, Kind};
use crate::mapping::table::Table;
use crate::registry;

/// A copy is aligned as its device's bytes are, up to this.
const ALIGNMENT: usize = 256;

thread_local!(static IS_RUNNING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is in such a body, and so must not wait for the device.
pub fn is_running() -> bool {
    IS_RUNNING.get()
}

/// Where the host has some of the device's memory.
#[derive(Clone)]
struct Counterpart {
    device: HostRange,
    host: usize,
    is_original: bool,
    /// The device addresses of the pointers in it that have another value on each side.
    pointers: Vec<usize>,
}

impl Counterpart {
    fn translate(&self, address: usize) -> usize {
        self.host.wrapping_add(address.wrapping_sub(self.device.start))
    }
}

/// One device's mappings at its latest launch.
#[derive(Default)]
pub struct Ancestor(RwLock<Arc<Vec<Counterpart>>>);

impl Ancestor {
    pub fn remember(&self, table: &Table) {
        let counterparts = table.iter().map(|(_, mapping)| Counterpart {
            device: HostRange::new(mapping.device.value as usize, mapping.host.len()),
            host: mapping.host.start,
            is_original: true,
            pointers: mapping.pointers.keys().map(|&pointer| mapping.translate(pointer).value as usize).collect(),
        });
        *self.0.write().unwrap() = Arc::new(counterparts.collect());
    }

    fn prepare(&self, items: &[DeviceItem]) -> Result<Call, String> {
        let decode = |it: &DeviceItem| {
            let kind = item::decode(it.kind as u8).ok_or("a region for the host has an unknown map kind")?;
            Ok(Item { size: it.size as usize, ..Item::new(kind, HostRange::new(it.address as usize, 0)) })
        };
        let items = items.iter().map(decode).collect::<Result<Vec<_>, String>>()?;
        let mut call = Call { mapped: self.0.read().unwrap().clone(), ..Call::default() };
        for (slot, item) in items.iter().enumerate() {
            let home = call.place(item, &items[slot + 1..])?;
            call.items.push((*item, home));
        }
        Ok(call)
    }
}

impl HostRegions for Ancestor {
    fn plan(&self, items: &[DeviceItem]) -> Result<Vec<u64>, String> {
        let call = self.prepare(items)?;
        let bytes = |(item, home): &(Item, Option<Counterpart>)| {
            let is_needed = |home: &Counterpart| {
                is_copied_in(item, home) || (is_copied_out(item, home) && !home.pointers.is_empty())
            };
            if home.as_ref().is_some_and(is_needed) { extent(item).len() as u64 } else { 0 }
        };
        Ok(call.items.iter().map(bytes).collect())
    }

    fn run(&self, region: &str, items: &[DeviceItem], contents: &[&[u8]]) -> Result<Vec<Vec<u8>>, String> {
        let binaries = registry::binaries();
        let mut regions = binaries.iter().flat_map(|binary| &binary.regions);
        let &(_, body) = regions
            .find(|(name, _)| name == region)
            .ok_or("the host has no code for a region that the device asks it to run")?;
        let call = self.prepare(items)?;
        let device_pointers = call.copy_in(contents);
        let mut slots: Vec<usize> = (0..items.len()).map(|slot| call.slot(slot, contents[slot])).collect();
        IS_RUNNING.set(true);
        // SAFETY: the table lists GCC's function for the body, which takes these slots.
        unsafe { std::mem::transmute::<usize, HostFunction>(body)(slots.as_mut_ptr().cast()) };
        IS_RUNNING.set(false);
        Ok(call.copy_out(&device_pointers))
    }
}

/// The device's bytes that an item stands for.
fn extent(item: &Item) -> HostRange {
    if item.kind == Kind::Value { HostRange::new(item.address, item.size) } else { item.range() }
}

fn is_copied_in(item: &Item, home: &Counterpart) -> bool {
    match item.kind {
        Kind::Data(motion) => motion.to && (motion.always || !home.is_original),
        _ => !home.is_original,
    }
}

fn is_copied_out(item: &Item, home: &Counterpart) -> bool {
    matches!(item.kind, Kind::Data(motion) if motion.from && (motion.always || !home.is_original))
}

fn is_pointer(item: &Item) -> bool {
    matches!(item.kind, Kind::Pointer { .. } | Kind::AlwaysPointer | Kind::Attach { .. })
}

/// One execution of a body.
#[derive(Default)]
struct Call {
    mapped: Arc<Vec<Counterpart>>,
    /// Those of the items so far.
    placed: Vec<Counterpart>,
    buffers: Vec<Vec<u8>>,
    /// `None` for one that has no bytes of its own.
    items: Vec<(Item, Option<Counterpart>)>,
}

impl Call {
    fn place(&mut self, item: &Item, later: &[Item]) -> Result<Option<Counterpart>, String> {
        let range = match item.kind {
            Kind::Members => {
                let members = || later.iter().take(item.size).map(Item::range);
                let (start, end) = (members().map(|it| it.start).min(), members().map(|it| it.end).max());
                HostRange { start: start.unwrap_or(0), end: end.unwrap_or(0) }
            }
            Kind::EmptySection => return Ok(None),
            _ => extent(item),
        };
        if range.start == 0 || range.is_empty() {
            return Ok(None);
        }
        let known = self.placed.iter().find(|it| it.device.contains(range)).cloned();
        let original = self.mapped.iter().find(|it| it.device.overlaps(range)).cloned();
        let home = match (item.kind, known, original) {
            (Kind::Firstprivate | Kind::Value, ..) => return Ok(Some(self.new_copy(range))),
            (_, Some(known), _) => return Ok(Some(known)),
            (Kind::Attach { .. }, ..) => return Ok(None),
            (Kind::Data(motion), _, Some(original)) if !motion.implicit && !original.device.contains(range) => {
                return Err(format!(
                    "a region for the host maps {range} of the device, of which the host has mapped only a part"
                ));
            }
            (Kind::Data(_) | Kind::Members, _, Some(original)) => original,
            // Descriptors and pointers are copied, since the device may have changed them.
            _ => self.new_copy(range),
        };
        self.placed.push(home.clone());
        Ok(Some(home))
    }

    fn new_copy(&mut self, device: HostRange) -> Counterpart {
        let mut buffer = vec![0; device.len() + ALIGNMENT];
        let start = buffer.as_mut_ptr() as usize;
        self.buffers.push(buffer);
        let host = start + device.start.wrapping_sub(start) % ALIGNMENT;
        Counterpart { device, host, is_original: false, pointers: Vec::new() }
    }

    /// A pointer to nothing that the host has keeps its value.
    fn translate(&self, address: usize) -> usize {
        let mut all = self.placed.iter().chain(self.mapped.iter());
        all.find(|it| it.device.contains(HostRange::new(address, 1))).map_or(address, |it| it.translate(address))
    }

    fn with_homes(&self) -> impl Iterator<Item = Option<(&Item, &Counterpart)>> {
        self.items.iter().map(|(item, home)| Some((item, home.as_ref()?)))
    }

    /// Returns the device's values of the pointers that have others on the host, by their device addresses.
    fn copy_in(&self, contents: &[&[u8]]) -> BTreeMap<usize, Vec<u8>> {
        let mut device_pointers = BTreeMap::new();
        for ((item, home), &sent) in self.with_homes().zip(contents).filter_map(|(it, sent)| Some((it?, sent))) {
            let (range, mut bytes) = (HostRange::new(item.address, sent.len()), sent.to_vec());
            for &pointer in home.pointers.iter().filter(|&&it| range.contains(HostRange::pointer(it))) {
                let word = &mut bytes[pointer - range.start..][..POINTER_BYTES];
                device_pointers.insert(pointer, word.to_vec());
                word.copy_from_slice(HostRange::pointer(home.translate(pointer)).bytes());
            }
            if let Some(&value) = sent.first_chunk().filter(|_| is_pointer(item)) {
                device_pointers.insert(item.address, value.to_vec());
                let (value, bias) = (usize::from_ne_bytes(value), item.size);
                bytes = self.translate(value.wrapping_add(bias)).wrapping_sub(bias).to_ne_bytes().into();
            }
            if is_copied_in(item, home) {
                HostRange::new(home.translate(item.address), bytes.len()).update(&bytes);
            }
        }
        device_pointers
    }

    fn slot(&self, slot: usize, sent: &[u8]) -> usize {
        match &self.items[slot] {
            (Item { kind: Kind::Value, .. }, _) => {
                sent.iter().rev().fold(0, |word, &byte| word << 8 | usize::from(byte))
            }
            (item, Some(home)) => home.translate(item.address),
            (item, None) => self.translate(item.address),
        }
    }

    fn copy_out(&self, device_pointers: &BTreeMap<usize, Vec<u8>>) -> Vec<Vec<u8>> {
        let result = |(item, home): (&Item, &Counterpart)| {
            let mut bytes = HostRange::new(home.translate(item.address), item.size).bytes().to_vec();
            for (&pointer, value) in
                device_pointers.iter().filter(|&(&at, _)| item.range().contains(HostRange::pointer(at)))
            {
                bytes[pointer - item.address..][..POINTER_BYTES].copy_from_slice(value);
            }
            bytes
        };
        self.with_homes()
            .map(|it| it.filter(|(item, home)| is_copied_out(item, home)).map_or(Vec::new(), result))
            .collect()
    }
}
