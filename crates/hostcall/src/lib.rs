//! The host's side of the device library: output, stops, faults and the heap's memory.
//!
//! The formats are those of `device/protocol.h`. This crate knows no driver: the runtime lends it a [`Loader`].

mod fortran;
mod heap;
mod host_region;
mod message;
mod no_device_code;
mod print;
mod ring;
mod service;
mod stop;

use std::ptr::NonNull;
use std::sync::{Arc, Mutex, RwLock};

pub use heap::parse_size;
pub use host_region::{DeviceItem, HostRegions};
use ring::Ring;
use service::Service;
pub use stop::{Stop, StopCode};

const IDENTITY_SYMBOL: &str = "__heddle_identity_v1";
const TEAMS_SYMBOL: &str = "__heddle_teams_v1";
const CHANNEL_SYMBOL: &str = "__heddle_channel_v1";
const HEAP_SYMBOL: &str = "__heddle_heap_v1";
const TICKETS_BYTES: u64 = 16;

/// A module that has just been loaded, and its device.
///
/// # Safety
/// The memory from `allocate_pinned` must be aligned to 8, and stay valid and otherwise unused for ever.
pub unsafe trait Loader {
    type Error;

    /// Whether the module has this variable.
    fn has(&self, symbol: &str) -> bool;
    fn write(&self, symbol: &str, bytes: &[u8]) -> Result<(), Self::Error>;
    /// Device memory, aligned to 256, whose first `zeroed_prefix` bytes are zero on return.
    fn allocate(&self, bytes: u64, zeroed_prefix: u64) -> Result<u64, Self::Error>;
    /// Host memory, and the address by which the device reaches it.
    fn allocate_pinned(&self, bytes: usize) -> Result<(NonNull<u8>, u64), Self::Error>;
    /// The size of the device's memory.
    fn memory_bytes(&self) -> u64;
    /// Whether the module's teams may each hold large arrays.
    fn wants_large_heap(&self) -> bool {
        false
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AttachError<E> {
    #[error("{0}")]
    Device(E),
    #[error("HEDDLE_HEAP_SIZE is '{0}', but must be a size from 4K to 255G, such as 512M")]
    HeapSetting(String),
    #[error("cannot reserve {0} bytes for the device heap (HEDDLE_HEAP_SIZE sets its size): {1}")]
    Heap(u64, E),
    #[error("cannot start the thread that prints the device's output: {0}")]
    Thread(std::io::Error),
}

/// What one device's modules share. Each part is made when the first module needs it.
pub struct Services {
    identity: [i32; 2],
    /// The default number of teams, and of threads in each.
    teams: [u32; 2],
    variables: Mutex<Variables>,
    service: RwLock<Option<Arc<Service>>>,
    host_regions: Option<Arc<dyn HostRegions>>,
}

/// The values of the device library's variables.
#[derive(Default)]
struct Variables {
    channel: Option<[u64; 2]>,
    heap: Option<[u64; 4]>,
}

impl Services {
    pub fn new(device_num: i32, num_devices: i32, teams: [u32; 2]) -> Services {
        Services {
            identity: [device_num, num_devices],
            teams,
            variables: Mutex::default(),
            service: RwLock::default(),
            host_regions: None,
        }
    }

    /// Lets the device have regions run on the host.
    pub fn with_host_regions(self, host_regions: Arc<dyn HostRegions>) -> Services {
        Services { host_regions: Some(host_regions), ..self }
    }

    /// The device has lost its memory, and the next module gets new parts.
    pub fn reset(&self) {
        *self.variables.lock().expect("no panic while attaching") = Variables::default();
    }

    /// Fills in the device library's variables. Call it before any kernel of the module runs.
    pub fn attach<L: Loader>(&self, module: &L) -> Result<(), AttachError<L::Error>> {
        let write = |symbol, bytes: &[u8]| module.write(symbol, bytes).map_err(AttachError::Device);
        let mut variables = self.variables.lock().expect("no panic while attaching");
        if module.has(IDENTITY_SYMBOL) {
            write(IDENTITY_SYMBOL, self.identity.map(i32::to_le_bytes).as_flattened())?;
        }
        if self.teams != [0; 2] && module.has(TEAMS_SYMBOL) {
            write(TEAMS_SYMBOL, self.teams.map(u32::to_le_bytes).as_flattened())?;
        }
        if module.has(CHANNEL_SYMBOL) {
            let channel = variables.channel.map_or_else(|| self.open_channel(module), Ok)?;
            write(CHANNEL_SYMBOL, variables.channel.insert(channel).map(u64::to_le_bytes).as_flattened())?;
        }
        if module.has(HEAP_SYMBOL) {
            let heap = variables.heap.map_or_else(|| heap::create(module), Ok)?;
            write(HEAP_SYMBOL, variables.heap.insert(heap).map(u64::to_le_bytes).as_flattened())?;
        }
        Ok(())
    }

    /// 0 until a module has needed the heap.
    pub fn heap_bytes(&self) -> u64 {
        self.variables.lock().expect("no panic while attaching").heap.map_or(0, heap::size_of)
    }

    fn open_channel<L: Loader>(&self, module: &L) -> Result<[u64; 2], AttachError<L::Error>> {
        let tickets = module.allocate(TICKETS_BYTES, TICKETS_BYTES).map_err(AttachError::Device)?;
        let (memory, address) = module.allocate_pinned(size_of::<Ring>()).map_err(AttachError::Device)?;
        // SAFETY: a `Loader` gives away aligned memory of that size for ever, and zeros are a valid ring.
        let ring = unsafe {
            memory.write_bytes(0, size_of::<Ring>());
            memory.cast::<Ring>().as_ref()
        };
        let service = Service::start(ring, self.host_regions.clone()).map_err(AttachError::Thread)?;
        *self.service.write().expect("no panic while draining") = Some(service);
        Ok([address, tickets])
    }

    /// Prints all that finished kernels have written. Call it after each wait, so that output keeps its order.
    pub fn drain(&self) -> Option<Stop> {
        self.service.read().ok()?.as_ref()?.drain()
    }

    /// The same once the device has failed. `None` means that the program did not ask to end.
    pub fn drain_after_fault(&self) -> Option<Stop> {
        self.service.read().ok()?.as_ref()?.drain_after_fault()
    }
}
