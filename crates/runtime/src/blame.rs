//! Says which region a device's fault came from.
//!
//! A fault fails whichever driver call comes next, and a real GPU does not tell which kernel was running.

use std::sync::Arc;

use crate::driver;
use crate::error::Error;
use crate::module::LoadedRegion;
use crate::session::Session;

impl Session<'_> {
    #[cold]
    pub fn explain(&self, mut error: Error) -> Error {
        if error.driver_code().is_some_and(|code| driver::FAULTS.contains(&code)) {
            let unreadable = self.state.memory.unreadable.iter();
            error = unreadable.fold(error, |error, load| error.note(format_args!("the cause may be the {load}")));
            // Device code ends the program by a trap.
            error = match self.context.services.drain_after_fault() {
                Some(stop) => Error::from_stop(stop),
                None if self.gpu.checker().is_some() => error,
                None => error.help("`heddle check PROGRAM` names the access and the variable at fault"),
            };
        } else if !error.is_stop() {
            return error;
        }
        let suspects: Vec<_> = self.suspects(error.is_stop()).into_iter().map(|region| region.place()).collect();
        if self.queue.running.len() > 1 && suspects.len() > 1 && !self.is_asynchronous() {
            error = error.help("HEDDLE_DEFER_WAITS=0 waits for each region in turn, and so tells which one it is");
        }
        if suspects.is_empty() { error } else { error.at(format_args!("the region at {}", suspects.join(" or "))) }
    }

    fn suspects(&self, is_stop: bool) -> Vec<&Arc<LoadedRegion>> {
        let queues = self.state.queues.asynchronous.values().chain([&self.queue]);
        let mut suspects: Vec<_> = queues.flat_map(|queue| &queue.running).collect();
        if let Some(culprit) = suspects.iter().find(|region| self.is_known_culprit(region)) {
            return vec![culprit];
        }
        // A kernel that can stop the program follows pointers, and so is the last that a directive has left running.
        let follows_pointers = |region: &&Arc<LoadedRegion>| {
            region.code.stages.iter().flat_map(|stage| &stage.kernels).any(|kernel| kernel.pointers.is_none())
        };
        if is_stop && suspects.iter().any(follows_pointers) {
            suspects.retain(follows_pointers);
        }
        suspects
    }

    fn is_known_culprit(&self, region: &LoadedRegion) -> bool {
        region.code.stages.iter().enumerate().any(|(index, stage)| {
            let mut functions = (0..stage.kernels.len()).flat_map(|kernel| region.function(self.gpu, index, kernel));
            functions.any(|function| self.gpu.driver.has_faulted_in(function))
        })
    }
}
