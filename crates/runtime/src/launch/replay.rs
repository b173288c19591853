//! Replays repeated runs of launches as graphs, which start a small kernel in a third of the time.
//!
//! The launches between two waits are cut into runs. A run that has come several times, quickly and with the same
//! arguments, gets a graph. From then on, launches are held back for as long as they could still turn out to be such
//! a run. Only launches that nothing waits for yet come here, so holding them back cannot be observed.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::driver::{Driver, Handle, Launch};
use crate::error::{Result, say};
use crate::module::LoadedRegion;
use crate::settings::SETTINGS;

/// A shorter run does not repay a graph's slower start.
const SHORTEST_RUN: usize = 6;
/// From this length on, a run ends where its first launch comes again.
const USUAL_RUN: usize = 24;
const LONGEST_RUN: usize = 128;
const REPEATS_BEFORE_GRAPH: u32 = 4;
/// A slower host has work of its own between launches, which they should overlap.
const SLOWEST_PACE: Duration = Duration::from_micros(25);
const MOST_COUNTED: usize = 4096;
const MOST_GRAPHS: usize = 256;

/// The region tells a kernel from one of an unloaded module that had the same handle.
type Run = Vec<(Arc<LoadedRegion>, Launch)>;

#[derive(Default)]
pub struct Replay {
    run: Run,
    /// How many of `run` the driver has.
    sent: usize,
    hash: u64,
    began: Option<(&'static Driver, Instant)>,
    /// These three are by hash.
    repeats: FxHashMap<u64, u32>,
    graphs: FxHashMap<u64, (Run, Handle)>,
    beginnings: FxHashSet<u64>,
}

fn extended(hash: u64, launch: &Launch) -> u64 {
    FxBuildHasher.hash_one((hash, launch))
}

impl Replay {
    pub fn launch(
        &mut self,
        driver: &'static Driver,
        region: &Arc<LoadedRegion>,
        launch: Launch,
        stream: Handle,
    ) -> Result<()> {
        if self.run.len() == LONGEST_RUN || self.run.len() >= USUAL_RUN && self.run[0].1 == launch {
            self.end_run(stream)?;
        }
        self.began.get_or_insert_with(|| (driver, Instant::now()));
        self.hash = extended(self.hash, &launch);
        self.run.push((region.clone(), launch));
        if self.sent == 0 && self.beginnings.contains(&self.hash) { Ok(()) } else { self.send(driver, stream) }
    }

    fn send(&mut self, driver: &Driver, stream: Handle) -> Result<()> {
        let first = std::mem::replace(&mut self.sent, self.run.len());
        self.run[first..].iter().try_for_each(|(_, launch)| driver.launch(launch, stream))
    }

    /// Gives the driver all that is held back.
    #[inline]
    pub fn end_run(&mut self, stream: Handle) -> Result<()> {
        let Some((driver, began)) = self.began.take() else { return Ok(()) };
        let is_this = |(known, _): &&(Run, Handle)| {
            known.len() == self.run.len()
                && known.iter().zip(&self.run).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1)
        };
        let outcome = match self.graphs.get(&self.hash).filter(|_| self.sent == 0).filter(is_this) {
            Some(&(_, graph)) => driver.launch_graph(graph, stream),
            None => self.send(driver, stream).inspect(|()| self.count(driver, began)),
        };
        self.run.clear();
        (self.sent, self.hash) = (0, 0);
        outcome
    }

    fn count(&mut self, driver: &Driver, began: Instant) {
        if self.run.len() < SHORTEST_RUN || began.elapsed() > SLOWEST_PACE * self.run.len() as u32 {
            return;
        }
        if self.repeats.len() == MOST_COUNTED {
            self.repeats.clear();
        }
        let repeats = self.repeats.entry(self.hash).or_default();
        *repeats += 1;
        if *repeats != REPEATS_BEFORE_GRAPH {
            return;
        }
        if self.graphs.len() == MOST_GRAPHS {
            self.graphs.drain().for_each(|(_, (_, graph))| driver.destroy_graph(graph));
            self.beginnings.clear();
            self.repeats.clear();
        }
        let launches = || self.run.iter().map(|(_, launch)| launch);
        let Some(graph) = driver.create_graph(launches()) else { return };
        if SETTINGS.log {
            say(format_args!(
                "{} launches from the region at {} on become a graph",
                self.run.len(),
                self.run[0].0.place()
            ));
        }
        let mut hash = 0;
        for launch in launches() {
            hash = extended(hash, launch);
            self.beginnings.insert(hash);
        }
        self.graphs.insert(self.hash, (self.run.clone(), graph)).inspect(|(_, older)| driver.destroy_graph(*older));
    }
}
