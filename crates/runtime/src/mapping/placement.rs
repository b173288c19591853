//! Gives data that is absent its place on the device.

use smallvec::SmallVec;

use super::datum::Datum;
use super::enter::{Found, Mapped};
use super::table::{MappingId, Tenure};
use crate::error::Result;
use crate::host::HostRange;
use crate::session::Session;
use crate::unified;

/// A member of a structure of up to this size gets a block with room for all of it.
const LARGEST_ROOM: usize = 1 << 20;

impl Session<'_> {
    /// For each item that is to be mapped, a mapping that overlaps it. Absent items that overlap share one, whether
    /// they are a structure and its member, two names for one variable, or sections that interleave.
    pub(super) fn find_or_create(&mut self, mapped: &Mapped, data: &[Datum]) -> Result<Found> {
        let (mut found, mut absent) = (Found::new(), SmallVec::<[usize; 16]>::new());
        for (index, datum) in data.iter().enumerate() {
            let any = if datum.is_mapped() { self.find_current(datum.span(), false)? } else { None };
            // An argument may be declared longer than it is, and so run into other data.
            let (table, start) = (&self.state.table, datum.span().start);
            let starts_before = any.is_some_and(|id| datum.motion.partial && start < table[id].host.start);
            found.push(if starts_before { table.holding(start).or(any) } else { any });
            absent.extend((datum.is_mapped() && found[index].is_none()).then_some(index));
        }
        let creates = |index: &usize| !unified::is_on() && !data[*index].is_open && !data[*index].motion.present;
        let mut creating: SmallVec<[usize; 16]> = absent.iter().copied().filter(creates).collect();
        creating.sort_unstable_by_key(|&index| (data[index].span().start, std::cmp::Reverse(data[index].span().end)));
        let mut groups = SmallVec::<[(usize, HostRange); 16]>::new();
        for index in creating {
            let span = data[index].span();
            match groups.last_mut() {
                Some((_, host)) if span.start < host.end || span == *host => host.end = host.end.max(span.end),
                _ => groups.push((index, span)),
            }
        }
        // In the order of the clauses, as the log shows them.
        groups.sort_unstable_by_key(|&(index, _)| index);
        for (index, host) in groups {
            found[index] = Some(self.create(mapped, &data[index], host, data)?);
        }
        for index in absent {
            found[index] = found[index].or_else(|| self.state.table.find(data[index].span()));
        }
        Ok(found)
    }

    /// Maps `host`, which starts with the item. `all` are the directive's items.
    pub(super) fn create(
        &mut self,
        mapped: &Mapped,
        datum: &Datum,
        host: HostRange,
        all: &[Datum],
    ) -> Result<MappingId> {
        let (table, parent) = (&self.state.table, datum.parent);
        let is_member = parent.contains(host) && !host.is_empty();
        let sibling = is_member.then(|| table.overlapping(parent).find(|&id| table[id].room.contains(host))).flatten();
        if let Some(sibling) = sibling {
            return self.join(sibling, host, datum.name);
        }
        let widen = |room: HostRange, other: &Datum| room.hull(other.span());
        let room = match parent.len() {
            _ if !is_member => host,
            ..=LARGEST_ROOM => parent,
            _ => all.iter().filter(|other| other.is_mapped() && other.parent == parent).fold(host, widen),
        };
        let padding = if is_member { (room.start - parent.start) % datum.alignment.max(16) } else { 0 };
        let block = self.create_block(padding + room.len(), datum.alignment, mapped.lifetime(), datum.name)?;
        let device = block.plus(padding + host.start - room.start);
        let id = self.add_mapping(host, device, self.source.slot(datum.name), Tenure::Counted)?;
        self.state.table[id].room = room;
        Ok(id)
    }

    /// Maps memory in the room that another mapping has for it.
    fn join(&mut self, sibling: MappingId, host: HostRange, name: usize) -> Result<MappingId> {
        let sibling = &self.state.table[sibling];
        let (device, room) = (sibling.translate(host.start), sibling.room);
        self.retain_block(device);
        let id = self.add_mapping(host, device, self.source.slot(name), Tenure::Counted)?;
        self.state.table[id].room = room;
        Ok(id)
    }

    /// Maps what is absent of a structure around its members that are present. Returns the mappings of all parts.
    pub(super) fn complete_structure(&mut self, datum: &Datum, member: MappingId) -> Result<Vec<MappingId>> {
        let (table, span) = (&self.state.table, datum.span());
        let mut parts: Vec<_> = table.overlapping(span).collect();
        if parts.iter().any(|&id| table[id].translate(span.start) != table[member].translate(span.start)) {
            return Err(self.not_present(&self.source.slot(datum.name), span));
        }
        let gaps: Vec<_> = span.without(parts.iter().rev().map(|&id| table[id].host)).collect();
        for gap in gaps {
            parts.push(self.join(member, gap, datum.name)?);
        }
        Ok(parts)
    }

    /// The mappings that `span` is made of, if it is present. A structure may be so member by member.
    pub(super) fn parts_of(&self, span: HostRange) -> Option<SmallVec<[MappingId; 1]>> {
        let table = &self.state.table;
        let id = table.find(span)?;
        if table[id].host.contains(span) {
            return Some([id].into());
        }
        table[id].room.contains(span).then(|| table.overlapping(span).collect())
    }
}
