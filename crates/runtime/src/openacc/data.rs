//! The routines for data and device memory.

use super::{ASYNC_SYNC, devices, on_device, queues};
use crate::error::{Result, error};
use crate::host::{self, HostRange};
use crate::mapping::enter::Construct;
use crate::mapping::item::{Kind, Motion};
use crate::mapping::table::Tenure;
use crate::mapping::{Items, Model};
use crate::session::Session;
use crate::source::Source;

/// What a data routine does to its range.
#[derive(Clone, Copy)]
pub enum Action {
    Enter(Motion),
    Exit(Kind),
    Update(Motion),
}

pub const COPYIN: Action = Action::Enter(Motion::TO);
pub const CREATE: Action = Action::Enter(Motion::NONE);
pub const COPYOUT: Action = Action::Exit(Kind::Data(Motion::FROM));
pub const COPYOUT_FINALIZE: Action = Action::Exit(Kind::Data(Motion { forced: true, ..Motion::FROM }));
pub const DELETE: Action = Action::Exit(Kind::Release);
pub const DELETE_FINALIZE: Action = Action::Exit(Kind::Delete);
pub const UPDATE_DEVICE: Action = Action::Update(Motion { forced: true, ..Motion::TO });
pub const UPDATE_SELF: Action = Action::Update(Motion { forced: true, ..Motion::FROM });

/// Like [`on_device`], for work that a destructor may ask for after the driver has shut down.
fn clean_up(routine: &'static str, queue: i32, work: impl FnOnce(&mut Session) -> Result<()>) -> Option<()> {
    let source = Source::routine(routine);
    source.run(|| devices::current()?.map(|context| context.cleanup(&source, queues::name(queue)?, work)).transpose())
}

impl Action {
    pub fn apply(self, routine: &'static str, host: HostRange, queue: i32) {
        clean_up(routine, queue, |session| self.apply_in(session, host));
    }

    fn apply_in(self, session: &mut Session, host: HostRange) -> Result<()> {
        match self {
            Action::Enter(_) if host.start == 0 => Err(error!("{host} is a bad range")),
            Action::Enter(_) | Action::Update(_) if host.is_empty() => Err(error!("{host} is a bad range")),
            Action::Enter(motion) => {
                session.map(&Items::of(Kind::Data(motion), host), Model::OpenAcc, Construct::Dynamic).map(drop)
            }
            Action::Exit(_) if host.is_empty() => Ok(()),
            Action::Exit(kind) => session.exit_data(&Items::of(kind, host), Model::OpenAcc),
            Action::Update(motion) => session.update(&Items::of(Kind::Data(motion), host), Model::OpenAcc),
        }
    }
}

macro_rules! entering {
    ($($name:ident = $action:ident;)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(start: usize, bytes: usize) -> u64 {
            let enter = |session: &mut Session| {
                $action.apply_in(session, HostRange::new(start, bytes))?;
                session.device_address(start)
            };
            on_device(stringify!($name), ASYNC_SYNC, enter).flatten().unwrap_or(start as u64)
        })*
    };
}

entering! {
    acc_copyin = COPYIN;
    acc_pcopyin = COPYIN;
    acc_present_or_copyin = COPYIN;
    acc_create = CREATE;
    acc_pcreate = CREATE;
    acc_present_or_create = CREATE;
}

macro_rules! ranges {
    ($($name:ident($($queue:ident)?) = $action:ident;)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(start: usize, bytes: usize $(, $queue: i32)?) {
            $action.apply(stringify!($name), HostRange::new(start, bytes), [$($queue,)? ASYNC_SYNC][0]);
        })*
    };
}

ranges! {
    acc_copyin_async(queue) = COPYIN;
    acc_create_async(queue) = CREATE;
    acc_copyout() = COPYOUT;
    acc_copyout_async(queue) = COPYOUT;
    acc_copyout_finalize() = COPYOUT_FINALIZE;
    acc_copyout_finalize_async(queue) = COPYOUT_FINALIZE;
    acc_delete() = DELETE;
    acc_delete_async(queue) = DELETE;
    acc_delete_finalize() = DELETE_FINALIZE;
    acc_delete_finalize_async(queue) = DELETE_FINALIZE;
    acc_update_device() = UPDATE_DEVICE;
    acc_update_device_async(queue) = UPDATE_DEVICE;
    acc_update_self() = UPDATE_SELF;
    acc_update_self_async(queue) = UPDATE_SELF;
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_is_present(start: usize, bytes: usize) -> i32 {
    let is_mapped = |session: &mut Session| {
        Ok(crate::unified::is_on() || session.state.table.containing(HostRange::new(start, bytes)).is_some())
    };
    (start != 0 && on_device("acc_is_present", ASYNC_SYNC, is_mapped).unwrap_or(true)).into()
}

#[unsafe(no_mangle)]
extern "C" fn acc_deviceptr(address: usize) -> u64 {
    let found = on_device("acc_deviceptr", ASYNC_SYNC, |session| session.device_address(address));
    found.map_or(address as u64, Option::unwrap_or_default)
}

#[unsafe(no_mangle)]
extern "C" fn acc_hostptr(address: u64) -> usize {
    let find = |session: &mut Session| {
        let mapping = session.state.table.on_device(address, 1);
        let is_shared = crate::unified::is_on() && !session.gpu.is_device_memory(address);
        let itself = if is_shared { address as usize } else { 0 };
        Ok(mapping.map_or(itself, |mapping| mapping.host.start + (address - mapping.device.value) as usize))
    };
    on_device("acc_hostptr", ASYNC_SYNC, find).unwrap_or(address as usize)
}

#[unsafe(no_mangle)]
extern "C" fn acc_malloc(bytes: usize) -> u64 {
    if bytes == 0 {
        return 0;
    }
    on_device("acc_malloc", ASYNC_SYNC, |session| session.allocate_for_program(bytes))
        .unwrap_or_else(|| host::allocate(bytes))
}

#[unsafe(no_mangle)]
extern "C" fn acc_free(address: u64) {
    let free = |session: &mut Session| {
        let bytes = session.allocated_bytes(address).unwrap_or(1);
        match session.state.table.on_device(address, bytes) {
            Some(mapping) => Err(error!("the device memory at {address:#x} is still mapped").note(mapping)),
            None => session.free_for_program(address),
        }
    };
    if address != 0 && clean_up("acc_free", ASYNC_SYNC, free).is_none() {
        host::free(address);
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_map_data(start: usize, device: u64, bytes: usize) {
    let host = HostRange::new(start, bytes);
    let map = |session: &mut Session| {
        if start == 0 || device == 0 || bytes == 0 {
            Err(error!("{host} cannot be mapped to {device:#x}"))
        } else if session.state.table.find(host).is_some() {
            Err(session.with_overlaps(error!("the data ({host}) is already mapped"), host))
        } else if let Some(mapping) = session.state.table.on_device(device, bytes) {
            Err(error!("the device memory at {device:#x} is already mapped").note(mapping))
        } else {
            session.associate(host, device)
        }
    };
    if on_device("acc_map_data", ASYNC_SYNC, map).is_none() && device != start as u64 {
        error!("on the host, data can be mapped only to itself").at("`acc_map_data`").end_process();
    }
}

#[unsafe(no_mangle)]
extern "C" fn acc_unmap_data(start: usize) {
    clean_up("acc_unmap_data", ASYNC_SYNC, |session| {
        let table = &session.state.table;
        match table.holding(start) {
            Some(id) if table[id].tenure == Tenure::Associated && table[id].host.start == start => {
                session.remove_mapping(id)
            }
            Some(id) => Err(error!("{start:#x} is not an address that was passed to `acc_map_data`").note(&table[id])),
            None => Err(error!("{start:#x} is not mapped")),
        }
    });
}

/// Defines a copy and its `_async` form.
macro_rules! copies {
    ($($name:ident, $queued:ident = $copy:expr;)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name(to: usize, from: usize, bytes: usize) {
            copy(stringify!($name), to, from, bytes, ASYNC_SYNC, $copy);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $queued(to: usize, from: usize, bytes: usize, queue: i32) {
            copy(stringify!($queued), to, from, bytes, queue, $copy);
        })*
    };
}

copies! {
    acc_memcpy_to_device, acc_memcpy_to_device_async = |session, to, from| session.upload_for_program(to.start as u64, from);
    acc_memcpy_from_device, acc_memcpy_from_device_async = |session, to, from| session.download_for_program(to, from.start as u64);
    acc_memcpy_device, acc_memcpy_device_async = |session, to, from| session.copy_for_program(to.start as u64, from.start as u64, to.len());
}

type Copy = fn(&mut Session, HostRange, HostRange) -> Result<()>;

fn copy(routine: &'static str, to: usize, from: usize, bytes: usize, queue: i32, copy: Copy) {
    let (to, from) = (HostRange::new(to, bytes), HostRange::new(from, bytes));
    if bytes > 0 && on_device(routine, queue, |session| copy(session, to, from)).is_none() {
        to.store(from.bytes());
    }
}

macro_rules! pointers {
    ($($name:ident, $queued:ident = |$session:ident, $address:ident| $work:expr;)*) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $name($address: usize) {
            clean_up(stringify!($name), ASYNC_SYNC, |$session| $work);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $queued($address: usize, queue: i32) {
            clean_up(stringify!($queued), queue, |$session| $work);
        })*
    };
}

pointers! {
    acc_attach, acc_attach_async = |session, address| session.attach(address);
    acc_detach, acc_detach_async = |session, address| session.detach(address, false).map(drop);
    acc_detach_finalize, acc_detach_finalize_async = |session, address| session.detach(address, true).map(drop);
}
