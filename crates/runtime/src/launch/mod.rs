//! Runs a region: maps its data, launches its stages, and unmaps.

mod buffers;
mod chain;
mod evaluate;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use heddle_abi::launch::{Fitted, MAX_DIRECT_ARGUMENTS};

pub use self::chain::Chain;
use self::evaluate::Evaluation;
use crate::device::Context;
use crate::driver::Function;
use crate::error::{Result, error, say};
use crate::host::HostRange;
use crate::mapping::Model;
use crate::mapping::enter::Construct;
use crate::mapping::item::Item;
use crate::memory::Word;
use crate::module::LoadedRegion;
use crate::queue::{Buffer, QueueName};
use crate::session::Session;
use crate::source::Source;

/// The sizes that the host asks for; 0 leaves one open.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub teams: u32,
    pub threads: u32,
    pub lanes: u32,
}

/// One execution of a region.
pub struct Call {
    pub host_function: usize,
    pub items: Vec<Item>,
    pub model: Model,
    pub request: Request,
}

/// A kernel that is ready to start.
pub struct Launch {
    pub stage: usize,
    pub function: Function,
    pub blocks: u32,
    pub threads: u32,
    parameters: Vec<u64>,
}

impl Context {
    pub fn run_region(&self, source: &Source, queue: QueueName, call: &Call) -> Result<()> {
        let mut session = Session::open(self, source, queue)?;
        let region = session.state.modules.region(call.host_function)?;
        let mapped = session.step(|session| session.map(&call.items, call.model, Construct::Compute))?;
        session.step(|session| session.run_in_order(&region, &mapped.slots, call.request))?;
        if session.overlaps {
            let stream = session.queue.stream;
            session = session.wait_unlocked(stream)?;
        }
        session.step(|session| session.unmap(mapped))?;
        session.close()
    }
}

impl Session<'_> {
    /// Enqueues the stages of a region.
    pub fn run_in_order(&mut self, region: &Arc<LoadedRegion>, slots: &[Word], request: Request) -> Result<()> {
        let mut index = 0;
        while let Some(stage) = region.code.stages.get(index) {
            if let Some(next) = stage.next {
                index = Evaluation::new(self, region, stage, slots, request).word(next)?.value as usize;
                continue;
            }
            let launch = self.prepare(region, index, slots, request)?;
            if self.overlaps && self.queue.issued != self.issued_before {
                self.wait()?;
            }
            self.queue.note_launch(region);
            self.observe_launch(region, &launch, |session| {
                let stream = session.queue.enqueue();
                session.gpu.launch(launch.function, launch.blocks, launch.threads, &launch.parameters, stream)
            })?;
            self.issued_before = self.queue.issued;
            index += 1;
            if stage.branches {
                let (carry, mut next) = (self.buffer(Buffer::Carry, region.code.carry_bytes)?, [0; 4]);
                self.download_now(&mut next, carry)?;
                self.wait()?;
                index = u32::from_le_bytes(next) as usize;
            }
        }
        Ok(())
    }

    fn prepare(&mut self, region: &LoadedRegion, index: usize, slots: &[Word], request: Request) -> Result<Launch> {
        let stage = &region.code.stages[index];
        let mut evaluation = Evaluation::new(self, region, stage, slots, request);
        let mut chosen = stage.kernels.len().checked_sub(1).ok_or_else(|| error!("the device code is damaged"))?;
        for (position, kernel) in stage.kernels[..chosen].iter().enumerate() {
            if evaluation.word(kernel.condition)?.value != 0 {
                chosen = position;
                break;
            }
        }
        let (kernel, function) = (&stage.kernels[chosen], region.function(evaluation.session.gpu, index, chosen)?);
        let (blocks, threads) = evaluation.shape(kernel, function)?;
        let mut arguments = Vec::with_capacity(kernel.arguments.len());
        for argument in &kernel.arguments {
            arguments.push((evaluation.word(argument.value)?, argument.access));
        }
        kernel.fitted.map_or(Ok(()), |fitted| report_fit(&mut evaluation, fitted))?;
        let mut parameters = self.publish_arguments(&arguments)?;
        if parameters.len() > MAX_DIRECT_ARGUMENTS {
            let rest: Vec<u8> = parameters.drain(MAX_DIRECT_ARGUMENTS..).flat_map(u64::to_le_bytes).collect();
            let address = self.buffer(Buffer::Arguments, rest.len() as u64)?;
            self.upload(address, HostRange::of(&rest))?;
            parameters.push(address);
        }
        Ok(Launch { stage: index, function, blocks, threads, parameters })
    }
}

fn report_fit(evaluation: &mut Evaluation, fitted: Fitted) -> Result<()> {
    let mut value = |value| evaluation.word(value).map(|word| word.value);
    let (asked_workers, asked_length) = (value(fitted.asked_workers)?, value(fitted.asked_vector_length)?);
    let (workers, length) = (value(fitted.workers)?, value(fitted.vector_length)?);
    let falls_short = |used, asked| used != 0 && used < asked;
    let region = evaluation.region;
    if (falls_short(workers, asked_workers) || falls_short(length, asked_length))
        && !region.reported_fit.swap(true, Ordering::Relaxed)
    {
        let clauses = |workers, length| {
            let clause = |(name, size): (&str, u64)| (size != 0).then(|| format!("{name}({size})"));
            [("num_workers", workers), ("vector_length", length)]
                .into_iter()
                .filter_map(clause)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (asked, used) = (clauses(asked_workers, asked_length), clauses(workers, length));
        say(format_args!(
            "warning: the region at {} asks for {asked}, and runs with {used}\n\
             note: a gang of this kernel holds at most {} threads on this GPU\n\
             help: ask for {used}, or drop the clauses and use -fopenacc-dim=:{}:{}",
            region.place(),
            evaluation.max_threads,
            workers.max(1),
            length.max(1),
        ));
    }
    Ok(())
}
