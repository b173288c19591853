//! The profile and the log. While both are off, each hook costs one test.
//!
//! Bytes are counted as the program's directives ask for them, whether or not a shadow spares the copy. The
//! descriptors and pointers that the compiler adds are left out.

pub mod nvtx;
mod output;
mod record;
mod report;
mod timing;

use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::FxBuildHasher;

use self::record::{Profile, Shape};
pub use self::timing::Timers;
use crate::driver::Launch;
use crate::error::{Result, say};
use crate::host::HostRange;
use crate::mapping::Direction;
use crate::mapping::table::{Mapping, Tenure};
use crate::module::LoadedRegion;
use crate::session::Session;
use crate::settings::{ProfileSettings, SETTINGS};

static PROFILE: LazyLock<Mutex<Profile>> =
    LazyLock::new(|| Mutex::new(Profile::new(ProfileSettings::read().trace.is_some())));

fn profile() -> MutexGuard<'static, Profile> {
    PROFILE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// When a directive began, if it is being profiled.
pub fn begin_directive() -> Option<Instant> {
    SETTINGS.profile.is_on().then(|| {
        LazyLock::force(&PROFILE);
        Instant::now()
    })
}

fn digest(host: HostRange) -> u64 {
    FxBuildHasher.hash_one(host.bytes())
}

impl Session<'_> {
    fn log(&self, event: std::fmt::Arguments) {
        if SETTINGS.log {
            say(format_args!("device {}: {}: {event}", self.context.number, self.source));
        }
    }

    pub fn observe_end(&self) {
        if let Some(began) = self.began {
            profile().add_host_time(self.source, began, began.elapsed());
        }
    }

    /// Leaves the profiler's own work out of the directive's time.
    pub fn uncharged<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let value = work(self);
        self.began = self.began.map(|began| began + start.elapsed());
        value
    }

    pub fn observe_mapping(&self, mapping: &Mapping, is_new: bool) {
        if SETTINGS.log && mapping.tenure != Tenure::Accessory {
            let verb = if is_new { "map" } else { "unmap" };
            self.log(format_args!("{verb} {} at {:#x}", mapping.origin.describe(mapping.host), mapping.device.value));
        }
    }

    pub fn observe_launch(
        &mut self,
        region: &LoadedRegion,
        stage: usize,
        launch: Launch,
        start: impl FnOnce(&mut Self, Launch) -> Result<()>,
    ) -> Result<()> {
        let shape = Shape { blocks: launch.blocks, threads: launch.threads, registers: launch.function.registers };
        if SETTINGS.log {
            self.log(format_args!(
                "launch {} x {} threads for the region at {}",
                shape.blocks,
                shape.threads,
                region.place()
            ));
        }
        if self.began.is_none() {
            return start(self, launch);
        }
        let activity = profile().add_launch(self.source, stage, shape);
        self.time(activity, |session| start(session, launch))
    }

    /// These bytes of unified memory are on the host, and `prefetch` sends them to the device. `has_returned` says
    /// that they have been there before.
    pub fn observe_migration(
        &mut self,
        slot: Option<usize>,
        bytes: usize,
        has_returned: bool,
        prefetch: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let activity = profile().add_migration(&self.source.slot(slot.unwrap_or(usize::MAX)), bytes, has_returned);
        self.time(activity, prefetch)
    }

    /// Kernels reach this unified memory over the link.
    pub fn observe_pinned(&self, slot: usize, host: HostRange) {
        if self.began.is_some() && !host.is_empty() {
            profile().add_pinned(&self.source.slot(slot), host.len());
        }
    }

    /// `is_fresh` says that the device's copy was made for this directive.
    pub fn observe_copy(
        &mut self,
        slot: usize,
        host: HostRange,
        direction: Direction,
        is_fresh: bool,
        copy: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.began.is_none() && !SETTINGS.log || host.is_empty() {
            return copy(self);
        }
        let origin = self.source.slot(slot);
        let side = if direction == Direction::ToDevice { "device" } else { "host" };
        self.log(format_args!("copy {} to the {side}", origin.describe(host)));
        if self.began.is_none() {
            return copy(self);
        }
        let before = self.uncharged(|_| digest(host));
        let activity = profile().add_copy(&origin, direction, host.len());
        self.time(activity, |session| copy(session).and_then(|()| session.complete_downloads()))?;
        match direction {
            Direction::ToDevice => profile().note_upload(activity, host, before, is_fresh),
            Direction::ToHost => {
                let after = self.uncharged(|_| digest(host));
                profile().note_download(activity, host, before, after);
            }
        }
        Ok(())
    }
}
