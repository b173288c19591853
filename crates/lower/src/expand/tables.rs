//! Merges the teams' copies of arrays of reals in a fixed order, without a chain of waits.
//!
//! Each block adds its teams' copies into a row of scratch memory. The blocks form groups. The last of a group to
//! finish sums that group's rows, and the last group's sums them all into the target.

use heddle_abi::launch::SCRATCH_ZEROED_BYTES;
use heddle_ir::{Machine, Operand, Pure, Type};

use super::Expander;
use super::arrays::Array;
use super::scratch::FINISHED_GROUPS;
use crate::stack::ALIGNMENT;

const MOST_GROUPS: i32 = 32;
/// So many rows are read at once.
const BATCH: i32 = 8;

pub(super) struct Tables {
    /// Each with its address in the first row.
    arrays: Vec<(Array, Operand)>,
    row_bytes: Operand,
}

impl Expander<'_, '_> {
    /// The rows lie after those of `other_bytes` that the blocks have for their other results.
    pub(super) fn begin_tables(&mut self, arrays: &[Array], other_bytes: u64) -> Tables {
        let (scratch, blocks) = (self.scratch(SCRATCH_ZEROED_BYTES as i64), self.hardware(Machine::GridSize));
        let start = self.element(scratch, blocks, other_bytes);
        let mut tables = Tables { arrays: Vec::new(), row_bytes: Operand::i64(0) };
        for array in arrays.iter().filter(|array| !array.combiner.has_no_order(array.element)) {
            tables.arrays.push((*array, self.binary(Pure::Offset, start, tables.row_bytes)));
            let bytes = self.binary(Pure::Mul, array.count, Operand::i64(array.element.bytes() as i64));
            let padded = self.binary(Pure::Add, bytes, Operand::i64(ALIGNMENT - 1));
            let padded = self.binary(Pure::And, padded, Operand::i64(-ALIGNMENT));
            tables.row_bytes = self.binary(Pure::Add, tables.row_bytes, padded);
        }
        let block = self.hardware(Machine::BlockIndex);
        for (array, first) in &tables.arrays {
            let mine = self.in_row(&tables, *first, block);
            self.fill_with_identity(array, mine, array.count);
        }
        tables
    }

    fn in_row(&mut self, tables: &Tables, first: Operand, row: Operand) -> Operand {
        let row = self.wide(row);
        let offset = self.binary(Pure::MulExact, row, tables.row_bytes);
        self.binary(Pure::Offset, first, offset)
    }

    /// At the end of each team.
    pub(super) fn add_to_tables(&mut self, tables: &Tables) {
        let block = self.hardware(Machine::BlockIndex);
        for (array, first) in &tables.arrays {
            let target = self.in_row(tables, *first, block);
            self.merge_array_together(&Array { target, ..*array }, false);
        }
    }

    pub(super) fn merge_tables(&mut self, tables: &Tables) {
        let (block, blocks) = (self.hardware(Machine::BlockIndex), self.hardware(Machine::GridSize));
        let size = self.divide_up(blocks, Operand::i32(MOST_GROUPS));
        let (group, groups) = (self.binary(Pure::DivUnsigned, block, size), self.divide_up(blocks, size));
        let start = self.binary(Pure::Mul, group, size);
        let left = self.binary(Pure::Sub, blocks, start);
        let members = self.binary(Pure::Min, left, size);
        let (for_all, for_each) = (self.scratch(FINISHED_GROUPS), self.scratch(FINISHED_GROUPS + 4));
        let counter = self.element(for_each, group, Type::I32.bytes());
        let ends_group = self.is_last_to_arrive(counter, members, |_| {});
        self.when(ends_group, |this| {
            this.sum_rows(tables, [start, Operand::i32(1), members], |this, _, [in_row, _], sum| {
                this.store(in_row, sum)
            });
            let ends_grid = this.is_last_to_arrive(for_all, groups, |_| {});
            this.when(ends_grid, |this| {
                this.sum_rows(tables, [Operand::i32(0), size, groups], |this, array, [_, in_target], sum| {
                    this.combine_into(array.combiner, in_target, sum)
                });
            });
        });
    }

    fn divide_up(&mut self, number: Operand, divisor: Operand) -> Operand {
        let before = self.binary(Pure::Sub, number, Operand::i32(1));
        let whole = self.binary(Pure::DivUnsigned, before, divisor);
        self.binary(Pure::Add, whole, Operand::i32(1))
    }

    /// `deliver` gets each element's sum over the rows, and its addresses in the first of them and in the target.
    fn sum_rows(
        &mut self,
        tables: &Tables,
        [start, step, rows]: [Operand; 3],
        deliver: impl Fn(&mut Self, &Array, [Operand; 2], Operand),
    ) {
        let last = self.binary(Pure::Sub, rows, Operand::i32(1));
        for (array, first) in &tables.arrays {
            let (first, identity) = (self.in_row(tables, *first, start), self.identity(array.combiner, array.element));
            self.for_elements_together(array.count, |this, index| {
                let addresses = [first, array.target].map(|it| this.element(it, index, array.element.bytes()));
                let sum = this.variable(identity);
                this.count(Operand::i32(0), rows, Operand::i32(BATCH), |this, batch| {
                    let fetch = |at: i32| {
                        let row = this.binary(Pure::Add, batch, Operand::i32(at));
                        let (exists, row) = (this.binary(Pure::Le, row, last), this.binary(Pure::Min, row, last));
                        let row = this.binary(Pure::Mul, row, step);
                        let address = this.in_row(tables, addresses[0], row);
                        let value = this.load_published(array.element, address);
                        this.select(exists, value, identity)
                    };
                    let values: Vec<_> = (0..BATCH).map(fetch).collect();
                    let total = values.into_iter().fold(sum.into(), |sum, it| this.combine(array.combiner, sum, it));
                    this.assign(sum, total);
                });
                deliver(this, array, addresses, sum.into());
            });
        }
    }
}
