//! Reductions of arrays with a built-in operator.

use heddle_ir::{Combiner, Operand, Pure, Type, Var};

use super::uniform::Hazards;
use super::{Expander, Group};

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub combiner: Combiner,
    pub element: Type,
    pub count: Operand,
    /// What a copy takes at most, if that is known.
    pub bytes: Option<u64>,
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

impl Expander<'_, '_> {
    pub(super) fn begin_array(&mut self, array: &Array) {
        let size = array.element.bytes();
        let storage = match array.bytes {
            Some(bytes) => self.memory(bytes, &self.source.vars[array.private].name),
            None => {
                let bytes = self.binary(Pure::Mul, array.count, Operand::i64(size as i64));
                self.allocate_for_group(bytes)
            }
        };
        self.assign(array.private, storage);
        let identity = self.identity(array.combiner, array.element);
        self.for_elements_together(array, |this, mine, _| this.store(mine, identity));
    }

    /// Shares the elements among the group's threads, giving the addresses in the copy and in the target.
    fn for_elements_together(&mut self, array: &Array, visit: impl FnOnce(&mut Self, Operand, Operand)) {
        let thread = self.member(Group::Solo, self.nesting.group);
        let (first, step) = (self.wide(thread.index), self.wide(thread.count));
        self.before_access(true, true);
        self.within(self.in_group(Group::Solo), |this| {
            this.count(first, array.count, step, |this, index| {
                let [mine, target] =
                    [array.private.into(), array.target].map(|it| this.element(it, index, array.element.bytes()));
                visit(this, mine, target);
            });
        });
        self.hazards = Hazards::ALL;
    }

    /// Adds the current group's copy to the target.
    pub(super) fn merge_array_together(&mut self, array: &Array, atomically: bool) {
        self.for_elements_together(array, |this, mine, target| {
            let value = this.load(array.element, mine);
            this.deliver_element(array, target, value, atomically);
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
