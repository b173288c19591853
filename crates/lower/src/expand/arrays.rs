//! Reductions of arrays with a built-in operator.

use heddle_ir::{Combiner, Operand, Pure, Type, Var};
use heddle_target::WARP;
use heddle_target::tuning::USUAL_BLOCK;

use super::uniform::Hazards;
use super::{Expander, Group};

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub combiner: Combiner,
    pub element: Type,
    pub count: Operand,
    /// What a copy takes at most, if that is known.
    pub bytes: Option<u64>,
    pub per_warp: bool,
    pub private: Var,
    pub target: Operand,
    /// Other teams may update the target too.
    pub is_public: bool,
}

impl Array {
    pub fn merges_atomically(&self) -> bool {
        self.is_public && self.combiner.has_no_order(self.element)
    }
}

/// How many copies a group has.
pub(super) fn copies(per_warp: bool) -> i64 {
    if per_warp { USUAL_BLOCK / i64::from(WARP) } else { 1 }
}

impl Expander<'_, '_> {
    pub(super) fn begin_array(&mut self, array: &Array) {
        let (size, copies) = (array.element.bytes(), copies(array.per_warp));
        let count = self.binary(Pure::Mul, array.count, Operand::i64(copies));
        let storage = match array.bytes {
            Some(bytes) => self.memory(bytes * copies as u64, &self.source.vars[array.private].name),
            None => {
                let bytes = self.binary(Pure::Mul, count, Operand::i64(size as i64));
                self.allocate_for_group(bytes)
            }
        };
        self.assign(array.private, storage);
        self.fill_with_identity(array, storage, count);
        if array.per_warp {
            let warp = self.member(Group::Warp, Group::Block).index;
            let warp = self.wide(warp);
            let before = self.binary(Pure::Mul, warp, array.count);
            let mine = self.element(storage, before, size);
            self.warp_copies.insert(array.private, mine);
        }
    }

    pub(super) fn fill_with_identity(&mut self, array: &Array, start: Operand, count: Operand) {
        let identity = self.identity(array.combiner, array.element);
        self.for_elements_together(count, |this, index| {
            let address = this.element(start, index, array.element.bytes());
            this.store(address, identity);
        });
    }

    /// Shares the indices below `count` among the group's threads.
    pub(super) fn for_elements_together(&mut self, count: Operand, visit: impl FnOnce(&mut Self, Operand)) {
        let thread = self.member(Group::Solo, self.nesting.group);
        let (first, step) = (self.wide(thread.index), self.wide(thread.count));
        self.before_access(true, true);
        self.within(self.in_group(Group::Solo), |this| this.count(first, count, step, visit));
        self.hazards = Hazards::ALL;
    }

    /// Adds the current group's copies to the target.
    pub(super) fn merge_array_together(&mut self, array: &Array, atomically: bool) {
        let size = array.element.bytes();
        self.for_elements_together(array.count, |this, index| {
            let [mut mine, target] = [array.private.into(), array.target].map(|it| this.element(it, index, size));
            let mut total = this.load(array.element, mine);
            for _ in 1..copies(array.per_warp) {
                mine = this.element(mine, array.count, size);
                let value = this.load(array.element, mine);
                total = this.combine(array.combiner, total, value);
            }
            this.deliver_element(array, target, total, atomically);
        });
    }

    fn deliver_element(&mut self, array: &Array, target: Operand, value: Operand, atomically: bool) {
        if atomically {
            let identity = self.identity(array.combiner, array.element);
            let matters = self.binary(Pure::Ne, value, identity);
            self.when(matters, |this| this.combine_atomically(array.combiner, target, value));
        } else {
            self.combine_into(array.combiner, target, value);
        }
    }

    /// Adds the copies of all the `part`s of the current group to the target.
    pub(super) fn merge_array_from(&mut self, array: &Array, part: Group, atomically: bool) {
        let whole = self.nesting.group;
        if part == whole {
            return self.merge_array_together(array, atomically);
        }
        self.sync(whole);
        let is_leader = self.is_leader(whole);
        self.count(Operand::i64(0), array.count, Operand::i64(1), |this, index| {
            let [mine, target] =
                [array.private.into(), array.target].map(|it| this.element(it, index, array.element.bytes()));
            let mut values = [(array.combiner, this.load(array.element, mine))];
            this.all_reduce(part, whole, &mut values);
            let alone = this.in_group(Group::Solo);
            this.when(is_leader, |this| {
                this.within(alone, |this| this.deliver_element(array, target, values[0].1, atomically))
            });
        });
        self.hazards = Hazards::ALL;
    }
}
