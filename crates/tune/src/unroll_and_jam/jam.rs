//! Writes a body for a whole tile: each statement once for each row and column with which it varies.

use std::collections::HashMap;

use heddle_ir::{Block, Builder, Label, Op, Operand, Pure, Reduction, Stmt, Target, Var, walk};

use super::variation::{Axes, BOTH, COLUMN, ROW, Unit, Variation};

/// A row and a column of the tile.
type Cell = (usize, usize);

pub struct Jammer<'a, 'f> {
    code: &'a mut Builder<'f>,
    variation: &'a Variation,
    /// For each row, and for each column: whether no earlier tile has it.
    is_new: [Vec<Operand>; 2],
    copies: HashMap<(Var, Cell), Var>,
}

impl<'a, 'f> Jammer<'a, 'f> {
    /// Each axis comes with its variable, and the value and the newness of each position.
    pub fn new(
        code: &'a mut Builder<'f>,
        variation: &'a Variation,
        (row, rows): (Var, Vec<(Operand, Operand)>),
        (column, columns): (Var, Vec<(Operand, Operand)>),
    ) -> Self {
        let mut copies = HashMap::new();
        copies.extend(rows.iter().enumerate().map(|(at, it)| ((row, (at, 0)), code.variable(it.0))));
        copies.extend(columns.iter().enumerate().map(|(at, it)| ((column, (0, at)), code.variable(it.0))));
        let is_new = [rows, columns].map(|positions| positions.into_iter().map(|it| it.1).collect());
        Jammer { code, variation, is_new, copies }
    }

    pub fn list(&mut self, list: &[Stmt]) {
        for Unit { range, axes } in self.variation.units(list) {
            match &list[range.clone()] {
                [stmt @ Stmt { op: Op::Loop(_), .. }] if axes & BOTH == 0 => self.common_loop(stmt),
                [stmt] if axes & BOTH == 0 => self.code.block.push(stmt.clone()),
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
