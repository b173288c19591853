//! Where the driver tells `heddle check` what happens. A stream is named by its queue's id.

use std::sync::Arc;

use heddle_vgpu::memory::Allocation;
use heddle_vgpu::{Fault, Launch, Program};

use crate::copy::End;
use crate::handle::Handle;

/// If so, all work runs within the call that submits it.
pub fn is_enabled() -> bool {
    false
}

pub fn allocated(_allocation: &Arc<Allocation>) {}

pub fn freed(_allocation: &Arc<Allocation>) {}

pub fn loaded(_program: &Arc<Program>) {}

pub fn unloaded(_program: &Arc<Program>) {}

pub fn copying(_stream: Handle, _to: &End, _from: &End, _bytes: u64) {}

pub fn filling(_stream: Handle, _to: &End, _bytes: u64) {}

pub fn run(_stream: Handle, launch: &Launch) -> Result<(), Fault> {
    launch.run()
}

/// The default stream's implicit order: the next work of `later` follows all that `earlier` has.
pub fn ordered(_earlier: Handle, _later: Handle) {}

pub fn event_recorded(_event: Handle, _stream: Handle) {}

pub fn stream_waited_for_event(_stream: Handle, _event: Handle) {}

pub fn host_waited(_stream: Handle) {}

pub fn host_waited_for_event(_event: Handle) {}

pub fn calling_back(_stream: Handle) {}
