//! Writes a body for a whole tile: each statement once for each row and column with which it varies.

use std::collections::HashMap;

use heddle_ir::{Block, Builder, Label, Machine, Op, Operand, Pure, Reduction, Stmt, Target, Var, walk};

use super::variation::{Axes, BOTH, COLUMN, ROW, Unit, Variation};

/// A row and a column of the tile.
type Cell = (usize, usize);

/// A row or a column.
pub struct Position {
    pub values: [(Var, Operand); 2],
    /// Whether no earlier tile has it.
    pub is_new: Operand,
}

pub struct Jammer<'a, 'f> {
    code: &'a mut Builder<'f>,
    variation: &'a Variation,
    /// For the rows, and for the columns.
    is_new: [Vec<Operand>; 2],
    copies: HashMap<(Var, Cell), Var>,
}

impl<'a, 'f> Jammer<'a, 'f> {
    /// `positions` are the rows and the columns.
    pub fn new(code: &'a mut Builder<'f>, variation: &'a Variation, positions: [Vec<Position>; 2]) -> Self {
        let rows = positions[0].iter().enumerate().map(|(at, it)| (it, (at, 0)));
        let columns = positions[1].iter().enumerate().map(|(at, it)| (it, (0, at)));
        let values = rows.chain(columns).flat_map(|(it, cell)| it.values.map(|(var, value)| (var, cell, value)));
        let copies = values.map(|(var, cell, value)| ((var, cell), code.variable(value))).collect();
        let is_new = positions.map(|positions| positions.into_iter().map(|it| it.is_new).collect());
        Jammer { code, variation, is_new, copies }
    }

    pub fn list(&mut self, list: &[Stmt]) {
        for Unit { range, axes } in self.variation.units(list) {
            match &list[range.clone()] {
                [stmt @ Stmt { op: Op::Loop(_), .. }] if axes & BOTH == 0 => self.common_loop(stmt),
                [stmt] if axes & BOTH == 0 => self.code.block.push(stmt.clone()),
                [stmt @ Stmt { op: Op::Store(_), .. }] => self.store_finished_values(stmt),
                stmts => self.cells(axes).into_iter().for_each(|cell| self.copy_unit(stmts, cell)),
            }
        }
    }

    fn cells(&self, axes: Axes) -> Vec<Cell> {
        let [rows, columns] =
            [(ROW, 0), (COLUMN, 1)].map(|(axis, at)| if axes & axis == 0 { 1 } else { self.is_new[at].len() });
        (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))).collect()
    }

    fn var(&mut self, var: Var, (row, column): Cell) -> Var {
        let axes = self.variation.operand(var.into());
        if axes & BOTH == 0 {
            return var;
        }
        let cell = (if axes & ROW == 0 { 0 } else { row }, if axes & COLUMN == 0 { 0 } else { column });
        *self.copies.entry((var, cell)).or_insert_with(|| self.code.function.twin(var))
    }

    /// LLVM would move each value's arithmetic down to its guarded store, and hold all that was loaded until then.
    fn store_finished_values(&mut self, store: &Stmt) {
        for cell in self.cells(BOTH) {
            let value = store.args[1].as_var().map(|var| self.var(var, cell).into());
            self.code.emit(&[], Op::Machine(Machine::CompilerFence), value.as_slice());
        }
        self.cells(BOTH).into_iter().for_each(|cell| self.copy_unit(std::slice::from_ref(store), cell));
    }

    fn common_loop(&mut self, stmt: &Stmt) {
        let mut copy = stmt.clone();
        let Op::Loop(it) = &mut copy.op else { return };
        for reduction in std::mem::take(&mut it.reductions) {
            let Reduction::Scalar { combiner, private, target: Target::Var(target) } = reduction else { continue };
            for cell in self.cells(self.variation.operand(private.into())) {
                let (private, target) = (self.var(private, cell), Target::Var(self.var(target, cell)));
                it.reductions.push(Reduction::Scalar { combiner, private, target });
            }
        }
        let outer = std::mem::take(&mut self.code.block);
        self.list(&it.body);
        it.body = std::mem::replace(&mut self.code.block, outer);
        self.code.block.push(copy);
    }

    /// Every label that the statements do not place stands for their end.
    fn copy_unit(&mut self, stmts: &[Stmt], cell: Cell) {
        let mut labels = HashMap::<Label, Label>::new();
        walk(stmts, &mut |stmt| {
            if let Op::Label(label) = stmt.op {
                labels.insert(label, self.code.new_label());
            }
        });
        let end = stmts.iter().any(|stmt| !stmt.targets().is_empty()).then(|| self.code.new_label());
        let mut copy = stmts.to_vec();
        for stmt in &mut copy {
            let mut label = |label: Label| labels.get(&label).copied().or(end).unwrap_or(label);
            stmt.rename(&mut |var| self.var(var, cell), &mut |object| object, &mut label);
        }
        self.append_guarded(stmts, copy, cell);
        end.into_iter().for_each(|end| self.code.place(end));
    }

    fn append_guarded(&mut self, originals: &[Stmt], copies: Block, (row, column): Cell) {
        for (original, mut copy) in originals.iter().zip(copies) {
            self.code.location = copy.location;
            for (inner, list) in original.blocks().into_iter().zip(copy.blocks_mut()) {
                let outer = std::mem::take(&mut self.code.block);
                self.append_guarded(inner, std::mem::take(list), (row, column));
                *list = std::mem::replace(&mut self.code.block, outer);
            }
            if self.variation.is_guarded(original) {
                let is_new = self.code.binary(Pure::And, self.is_new[0][row], self.is_new[1][column]);
                copy.results
                    .iter()
                    .for_each(|&var| self.code.assign(var, Operand::Const(self.code.function.vars[var].ty, 0)));
                self.code.when(is_new, |code| code.block.push(copy));
            } else {
                self.code.block.push(copy);
            }
        }
    }
}
