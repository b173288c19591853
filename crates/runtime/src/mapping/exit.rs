//! The end of a region, and `exit data`.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::enter::{Mapped, Reference};
use super::item::{Item, Kind, Motion};
use super::table::{Mapping, Tenure};
use super::{Direction, Model};
use crate::device::Context;
use crate::error::{Result, error};
use crate::host;
use crate::memory::Word;
use crate::session::Session;
use crate::source::Source;

impl Session<'_> {
    pub fn unmap(&mut self, mapped: Mapped) -> Result<()> {
        self.collect_results()?;
        let Mapped { model, references, attached, private, .. } = mapped;
        for (slot, pointer) in attached {
            if !self.detach(pointer, false)? && model == Model::OpenAcc {
                let pointer = self.source.slot(slot).describe(format_args!("a pointer at {pointer:#x}"));
                return Err(error!("{pointer} was detached more often than it was attached"));
            }
        }
        self.release(references, private, model)
    }

    /// Undoes now what a region that has just started holds in its caller's frame, unless it is to be copied back.
    pub fn unmap_transients(&mut self, mapped: &mut Mapped) -> Result<()> {
        let (table, directive) = (&self.state.table, self.traffic.directive);
        let returning = mapped.references.iter().filter(|reference| reference.motion.from);
        let returning: Vec<_> = returning.map(|reference| table[reference.mapping].device.block).collect();
        let is_transient = |reference: &mut Reference| {
            let mapping = &table[reference.mapping];
            let is_own = mapping.created_by == directive && host::is_on_stack(mapping.host.start);
            (is_own || mapping.tenure == Tenure::Accessory) && !returning.contains(&mapping.device.block)
        };
        let references = mapped.references.extract_if(.., is_transient).collect();
        self.release(references, std::mem::take(&mut mapped.private), mapped.model)
    }

    /// Whether the end of the region that has just started will do no more than drop references.
    pub fn ends_quietly(&self, mapped: &Mapped) -> bool {
        let is_quiet = |reference: &Reference| {
            let was_present = self.state.table[reference.mapping].created_by != self.traffic.directive;
            was_present && !(reference.motion.always && reference.motion.from)
        };
        !self.traffic.awaits_results() && mapped.attached.is_empty() && mapped.references.iter().all(is_quiet)
    }

    fn release(&mut self, mut references: Vec<Reference>, private: Vec<Word>, model: Model) -> Result<()> {
        // The region's body may have deleted them.
        references.retain(|reference| self.state.table.get(reference.mapping).is_some());
        let directive = self.state.table.begin_directive();
        for reference in &references {
            let table = &mut self.state.table;
            if model == Model::OpenAcc || table[reference.mapping].counted_by != directive {
                table.count(reference.mapping, |mapping| {
                    mapping.references = mapping.references.saturating_sub(1);
                    mapping.dynamic_references = mapping.dynamic_references.min(mapping.references);
                    mapping.counted_by = directive;
                });
            }
        }
        self.settle(&references)?;
        for block in private {
            self.gpu.checker().inspect(|checker| checker.forget(block.value));
            self.release_block(block)?;
        }
        Ok(())
    }

    /// Data that is not present is left alone.
    pub fn exit_data(&mut self, items: &[Item], model: Model) -> Result<()> {
        let mut references: Vec<Reference> = vec![];
        for (slot, item) in items.iter().enumerate().filter(|(_, item)| item.address != 0) {
            let (motion, finalize) = match item.kind {
                Kind::Data(motion) => (motion, motion.forced),
                Kind::Delete => (Motion::NONE, true),
                Kind::Pointer { .. } if references.last().is_some_and(|last| last.host.contains(item.range())) => {
                    continue;
                }
                Kind::Release | Kind::EmptySection | Kind::Descriptor | Kind::Pointer { .. } => (Motion::NONE, false),
                Kind::Detach { finalize } => {
                    self.detach(item.address, finalize)?;
                    continue;
                }
                _ => continue,
            };
            let (host, table) = (item.range(), &self.state.table);
            let found = table.find(host);
            let must_be_whole = motion.from || model == Model::OpenAcc;
            if found.map_or(motion.present, |id| must_be_whole && !table[id].host.contains(host)) {
                return Err(self.not_present(&self.source.slot(slot), host));
            }
            let Some(mapping) = found else { continue };
            let reference = Reference { mapping, slot, host, motion };
            // OpenACC's `exit data` cannot take a region's references; OpenMP's can.
            let remaining = |mapping: &Mapping| match (model, finalize) {
                (Model::OpenMp, true) => 0,
                (Model::OpenMp, false) => mapping.references.saturating_sub(1),
                (Model::OpenAcc, true) => mapping.references - mapping.dynamic_references,
                (Model::OpenAcc, false) => mapping.references - mapping.dynamic_references.min(1),
            };
            let directive = self.traffic.directive;
            if model == Model::OpenAcc || finalize || table[mapping].counted_by != directive {
                self.state.table.count(mapping, |mapping| {
                    let dropped = mapping.references - remaining(mapping);
                    mapping.references -= dropped;
                    mapping.dynamic_references = mapping.dynamic_references.saturating_sub(dropped);
                    mapping.counted_by = directive;
                });
            }
            references.push(reference);
        }
        self.settle(&references)
    }

    /// Copies back and removes what has lost its last reference.
    fn settle(&mut self, references: &[Reference]) -> Result<()> {
        for &Reference { mapping, slot, host, motion } in references {
            if motion.from && (motion.always || self.state.table[mapping].is_unused()) {
                self.copy(mapping, host, Direction::ToHost, slot)?;
            }
        }
        for reference in references {
            if let Some(mapping) = self.state.table.get(reference.mapping).filter(|mapping| mapping.is_unused()) {
                let family = mapping.family.clone();
                family.into_iter().chain([reference.mapping]).try_for_each(|id| self.remove_mapping(id))?;
            }
        }
        Ok(())
    }
}

impl Mapped {
    pub fn copy_nothing_to_stack(&mut self) {
        self.references
            .iter_mut()
            .for_each(|reference| reference.motion.from &= !host::is_on_stack(reference.host.start));
    }
}

/// The data regions that a thread is in. It has no destructor, because exit handlers may still offload.
pub struct Frames(ManuallyDrop<Cell<Option<Box<Frame>>>>);

struct Frame {
    /// `None` for a region on the host.
    region: Option<(&'static Context, Source, Mapped)>,
    outer: Option<Box<Frame>>,
}

impl Frames {
    pub const fn new() -> Frames {
        Frames(ManuallyDrop::new(Cell::new(None)))
    }

    pub fn push(&self, region: Option<(&'static Context, Source, Mapped)>) {
        self.0.set(Some(Box::new(Frame { region, outer: self.0.take() })));
    }

    pub fn pop(&self) -> Option<(&'static Context, Source, Mapped)> {
        let frame = self.0.take()?;
        self.0.set(frame.outer);
        frame.region
    }

    pub fn is_empty(&self) -> bool {
        let top = self.0.take();
        let is_empty = top.is_none();
        self.0.set(top);
        is_empty
    }
}
