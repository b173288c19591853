//! Merges the copies of a user-defined reduction in a tree, as the built-in ones are: by shuffles, through block
//! memory, and in the last block to finish. The order depends only on the launch's shape.

use heddle_ir::analysis::VarSet;
use heddle_ir::{Block, ByValue, Machine, Op, Operand, Pure, Type};
use heddle_target::WARP;

use super::program::Buffer;
use super::{Expander, Group};

/// Copies lie this far apart, or a multiple of it, in lowering's buffers.
const ALIGNMENT: u64 = 16;

/// A custom reduction, with its operand read.
#[derive(Clone, Copy)]
pub(super) struct Merge<'c> {
    pub code: &'c Block,
    pub by_value: Option<ByValue>,
}

/// One that may run on any two copies.
#[derive(Clone, Copy)]
pub(super) struct ValueMerge<'c> {
    code: &'c Block,
    pub it: ByValue,
    bytes: u64,
    /// The widest piece in which a copy can be moved.
    word: Type,
}

impl ValueMerge<'_> {
    pub fn room(self) -> u64 {
        self.bytes.next_multiple_of(ALIGNMENT)
    }
}

impl Expander<'_, '_> {
    /// `None` unless all are by value.
    pub(super) fn value_merges<'c>(&self, merges: &[Merge<'c>]) -> Option<Vec<ValueMerge<'c>>> {
        let describe = |merge: &Merge<'c>| {
            let object = &self.source.objects[merge.by_value?.copy];
            let word = Type::integer_of(1 << (object.bytes | u64::from(object.align) | 8).trailing_zeros())?;
            Some(ValueMerge { code: merge.code, it: merge.by_value?, bytes: object.bytes, word })
        };
        merges.iter().map(describe).collect()
    }

    /// For a single thread, which gets its own of the code's temporaries.
    pub(super) fn merge_values(&mut self, merge: ValueMerge, into: Operand, from: Operand) {
        let (moved, location) = (self.moved.clone(), self.location);
        let temporaries = &heddle_ir::named_objects(merge.code) & &heddle_ir::private_objects(self.source.stmts());
        self.assign(merge.it.into, into);
        self.assign(merge.it.from, from);
        self.within(self.in_group(Group::Solo), |this| {
            this.place_objects(temporaries);
            let code = this.aside(|this| this.list(merge.code, &VarSet::default()));
            this.repeat(&code);
        });
        (self.moved, self.location) = (moved, location);
    }

    /// `fetch` gives the word at an address.
    fn move_words(
        &mut self,
        merge: ValueMerge,
        to: Operand,
        from: Operand,
        fetch: impl Fn(&mut Self, Operand) -> Operand,
    ) {
        for offset in (0..merge.bytes as i64).step_by(merge.word.bytes() as usize) {
            let [to, from] = [to, from].map(|start| self.offset(start, offset));
            let word = fetch(self, from);
            self.store(to, word);
        }
    }

    pub(super) fn copy_value(&mut self, merge: ValueMerge, to: Operand, from: Operand) {
        self.move_words(merge, to, from, |this, address| this.load(merge.word, address));
    }

    fn own_room(&mut self, merge: ValueMerge) -> Operand {
        self.within(self.in_group(Group::Solo), |this| this.memory(merge.bytes, ""))
    }

    /// Merges the copies of the group's first `count` threads, each at its own `mine`, into the leader's.
    pub(super) fn merge_in_tree(&mut self, merge: ValueMerge, mine: Operand, count: Operand) {
        let group = self.nesting.group;
        let thread = self.member(Group::Solo, group).index;
        self.merge_in_warp(merge, mine, thread, count);
        if group != Group::Block {
            return;
        }
        let (warp, buffer) =
            (self.member(Group::Warp, group).index, self.program.buffer(Buffer::Exchange, merge.room() * WARP as u64));
        let padded = self.binary(Pure::Add, count, Operand::i32(WARP - 1));
        let warps = self.binary(Pure::DivUnsigned, padded, Operand::i32(WARP));
        let (is_first_lane, took_part) = (self.is_leader(Group::Warp), self.binary(Pure::Lt, thread, count));
        let (sends, receives) =
            (self.binary(Pure::And, is_first_lane, took_part), self.binary(Pure::Lt, thread, warps));
        let [to, from] = [warp, thread].map(|index| self.element(buffer, index, merge.room()));
        self.hardware_barrier(group);
        self.when(sends, |this| this.copy_value(merge, to, mine));
        self.hardware_barrier(group);
        self.when(receives, |this| this.copy_value(merge, mine, from));
        self.merge_in_warp(merge, mine, thread, warps);
    }

    fn merge_in_warp(&mut self, merge: ValueMerge, mine: Operand, thread: Operand, count: Operand) {
        let (theirs, distance) = (self.own_room(merge), self.variable(Operand::i32(1)));
        let step = |this: &mut Self| {
            this.move_words(merge, theirs, mine, |this, address| {
                let word = this.load(merge.word, address);
                this.machine(merge.word, Machine::ShuffleXor, &[word, distance.into()])
            });
            let (span, partner) =
                (this.binary(Pure::Add, distance, distance), this.binary(Pure::Add, thread, distance));
            let mask = this.binary(Pure::Sub, span, Operand::i32(1));
            let place = this.binary(Pure::And, thread, mask);
            let (leads, exists) =
                (this.binary(Pure::Eq, place, Operand::i32(0)), this.binary(Pure::Lt, partner, count));
            let merges = this.binary(Pure::And, leads, exists);
            this.when(merges, |this| this.merge_values(merge, mine, theirs));
            this.emit(&[distance], Op::Pure(Pure::Move), &[span]);
        };
        self.repeat_while(|this| this.binary(Pure::Lt, distance, Operand::i32(WARP)), step);
    }

    /// For a block: merges into the original the `count` copies that other blocks have published, `stride` apart.
    pub(super) fn merge_published(&mut self, merge: ValueMerge, first: Operand, stride: u64, count: Operand) {
        let (thread, mine, theirs) =
            (self.member(Group::Solo, Group::Block), self.own_room(merge), self.own_room(merge));
        self.count(thread.index, count, thread.count, |this, block| {
            let (copy, is_first) = (this.element(first, block, stride), this.binary(Pure::Eq, block, thread.index));
            this.move_words(merge, theirs, copy, |this, address| this.load_published(merge.word, address));
            this.start_or_merge(merge, is_first, mine, theirs);
        });
        let count = self.binary(Pure::Min, count, thread.count);
        self.merge_in_tree(merge, mine, count);
        let is_leader = self.is_leader(Group::Block);
        self.when(is_leader, |this| this.merge_values(merge, merge.it.original, mine));
    }

    pub(super) fn start_or_merge(&mut self, merge: ValueMerge, is_first: Operand, into: Operand, from: Operand) {
        let is_later = self.pure(Pure::Not, &[is_first]);
        self.when(is_first, |this| this.copy_value(merge, into, from));
        self.when(is_later, |this| this.merge_values(merge, into, from));
    }
}
