//! The end of a region, and `exit data`.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::datum::{Action, Datum, Items, Motion};
use super::enter::{Mapped, Reference};
use super::item::Kind;
use super::shape::Shape;
use super::table::{Mapping, Tenure};
use super::{Direction, Model, results};
use crate::device::Context;
use crate::error::{Result, error};
use crate::host;
use crate::memory::Word;
use crate::session::Session;
use crate::source::Source;
use crate::unified;

impl Session<'_> {
    pub fn unmap(&mut self, mapped: Mapped) -> Result<()> {
        self.collect_results()?;
        let Mapped { model, references, attached, holders, declared, in_place, private, .. } = mapped;
        in_place.into_iter().try_for_each(|(name, host, motion)| self.leave_in_place(host, motion, name))?;
        for (slot, pointer) in attached {
            if !self.detach(pointer, false)? && model == Model::OpenAcc {
                let pointer = self.source.slot(slot).describe(format_args!("a pointer at {pointer:#x}"));
                return Err(error!("{pointer} was detached more often than it was attached"));
            }
        }
        self.release(references, private, model)?;
        // Those in data that has just gone need no copy.
        holders.into_iter().try_for_each(|holder| self.detach_holder(holder, false))?;
        declared.into_iter().try_for_each(|holder| self.forget_allocatable(holder))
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
        !self.traffic.awaits_results()
            && mapped.attached.is_empty()
            && mapped.holders.is_empty()
            && mapped.references.iter().all(is_quiet)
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
    pub fn exit_data(&mut self, items: &Items, model: Model) -> Result<()> {
        let (mut references, components) = (Vec::<Reference>::new(), self.inherited_components(&items.data));
        let data = || items.data.iter().chain(&components);
        for datum in data().filter(|datum| datum.exists() && datum.action != Action::Attach) {
            self.leave(&mut references, datum, model)?;
        }
        for (datum, holder) in items.data.iter().filter_map(|datum| Some((datum, datum.kept_holder()?))) {
            let motion = Motion { forced: datum.motion.forced, ..Motion::NONE };
            let accessory = Datum { shape: Shape::single(holder), name: datum.name, motion, ..Datum::default() };
            self.leave(&mut references, &accessory, model)?;
        }
        let mut descriptor = None;
        for (slot, item) in items.slots.iter().enumerate().filter(|(_, item)| item.address != 0) {
            match item.kind {
                Kind::Detach { finalize } => drop(self.detach(item.address, finalize)?),
                Kind::Pointer { .. } if descriptor.is_some_and(|it: host::HostRange| it.contains(item.range())) => {
                    continue;
                }
                Kind::Descriptor | Kind::Pointer { .. } => {
                    let accessory = Datum { shape: Shape::single(item.range()), name: slot, ..Datum::default() };
                    self.leave(&mut references, &accessory, model)?;
                }
                _ => {}
            }
            descriptor = Some(item.range());
        }
        self.settle(&references)?;
        for datum in data().filter(|datum| datum.holder != 0 && datum.exists()) {
            // A declared allocatable stays attached for as long as it is allocated.
            let target = self.state.table.find(datum.span());
            if !target.is_some_and(|id| self.state.allocatables.owns(id)) {
                let is_gone = target.is_none() && datum.action != Action::Attach;
                self.detach_holder(datum.holder, datum.motion.forced || is_gone)?;
            }
        }
        Ok(())
    }

    /// Drops the references that `exit data` takes from an item.
    fn leave(&mut self, references: &mut Vec<Reference>, datum: &Datum, model: Model) -> Result<()> {
        let (span, motion, finalize) = (datum.span(), datum.motion, datum.motion.forced);
        let parts = match (self.parts_of(span), self.state.table.find(span)) {
            (Some(parts), _) => parts,
            (None, Some(id)) if motion.partial || !motion.from && model == Model::OpenMp => [id].into(),
            (None, None) if unified::is_on() => return self.leave_in_place(span, motion, datum.name),
            (None, None) if !motion.present => return Ok(()),
            _ => return Err(self.not_present(&self.source.slot(datum.name), span)),
        };
        // OpenACC's `exit data` cannot take a region's references; OpenMP's can.
        let remaining = |mapping: &Mapping| match (model, finalize) {
            (Model::OpenMp, true) => 0,
            (Model::OpenMp, false) => mapping.references.saturating_sub(1),
            (Model::OpenAcc, true) => mapping.references - mapping.dynamic_references,
            (Model::OpenAcc, false) => mapping.references - mapping.dynamic_references.min(1),
        };
        let (table, directive) = (&mut self.state.table, self.traffic.directive);
        for id in parts {
            if datum.spares(&table[id]) {
                continue;
            }
            // Nothing has been put in a declared allocatable that nothing has used.
            if table[id].tenure == Tenure::Allocated && table[id].references == 0 && table[id].counted_by != directive {
                continue;
            }
            if model == Model::OpenAcc || finalize || table[id].counted_by != directive {
                table.count(id, |mapping| {
                    let dropped = mapping.references - remaining(mapping);
                    mapping.references -= dropped;
                    mapping.dynamic_references = mapping.dynamic_references.saturating_sub(dropped);
                    mapping.counted_by = directive;
                });
            }
            references.push(Reference::to_part(id, datum, table[id].host.intersection(span), motion));
        }
        Ok(())
    }

    /// Copies back and removes what has lost its last reference.
    fn settle(&mut self, references: &[Reference]) -> Result<()> {
        for &Reference { mapping: id, name, host, motion, ref gaps } in references {
            let mapping = &self.state.table[id];
            let has_ended = mapping.is_unused() || mapping.tenure == Tenure::Allocated && mapping.references == 0;
            match gaps {
                _ if !(motion.from && (motion.always || has_ended)) => {}
                Some(shape) => self.copy_elements(id, shape, host, Direction::ToHost, name)?,
                None => {
                    results::note_return(host, self.context.number);
                    self.copy(id, host, Direction::ToHost, name)?;
                }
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
