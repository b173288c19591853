//! Fortran's array statements in `workshare` and in `kernels`, whose two sides often overlap.

use crate::case::{Case, clause};
use crate::syntax::{LONG, Type};

const EXTENT: i128 = 48;

struct Statements {
    case: Case,
    arrays: Vec<String>,
    scalar: String,
    /// The shape of the current statement.
    lengths: Vec<i128>,
}

pub fn generate(mut case: Case) -> String {
    let (rank, ty) = (case.choose(&[1, 1, 2]), case.choose(&[LONG, Type::Real(64)]));
    let arrays = (0..2).map(|_| case.output("a", ty, &vec![EXTENT as u64; rank]).name).collect();
    let scalar = case.output("s", ty, &[]).name;
    let mut it = Statements { case, arrays, scalar, lengths: vec![0; rank] };
    let is_workshare = it.case.one_in(2);
    let body: String = (0..it.case.rng.u32(1..=3)).map(|_| it.statement(is_workshare)).collect();
    let (language, names) = (it.case.language, it.case.output_names());
    let region = match is_workshare {
        true => language.construct(
            "omp target",
            &clause("map(", &names),
            &language.construct("omp parallel workshare", "", &body),
        ),
        false => language.construct("acc kernels", &clause("copy(", &names), &body),
    };
    it.case.finish(&region)
}

impl Statements {
    fn statement(&mut self, is_workshare: bool) -> String {
        for at in 0..self.lengths.len() {
            self.lengths[at] = self.case.choose(&[0, 1, 5, 20, 20, 40]);
        }
        let (to, from, other, scalar) = (self.section(), self.section(), self.section(), self.scalar.clone());
        let element = format!("{}({})", self.case.choose(&self.arrays), vec!["2"; self.lengths.len()].join(", "));
        match self.case.rng.u32(..10) {
            0 => format!("{to} = {from} - {element}\n"),
            1 if is_workshare => format!("{to} = {}({from}, -2) + 1\n", self.case.choose(&["cshift", "eoshift"])),
            2 => format!("{scalar} = {scalar} + sum({from}) + count({other} > 3)\n"),
            3 if !self.lengths.contains(&0) => format!("{scalar} = maxval({from}) - minval({other})\n"),
            4 => format!("if (any({from} > 11)) {scalar} = {scalar} + 1\n").repeat(usize::from(!is_workshare)),
            5 => format!("{scalar} = sum(maxloc({from})) + 100 * sum(minloc({other}))\n"),
            6 if !is_workshare => format!("where ({other} > 2) {to} = {from} + {scalar}\n"),
            _ => format!("{to} = {from} + 2 * {other}\n"),
        }
    }

    fn section(&mut self) -> String {
        let range = |length: i128| {
            let (start, stride) = (self.case.rng.i128(0..3), if length <= 20 && self.case.one_in(4) { 2 } else { 1 });
            let end = start + stride * (length - 1);
            match self.case.rng.u32(..8) {
                0 => format!("{end}:{start}:-{stride}"),
                1 => format!("{start}:{}:{stride}", self.case.input(Type::Signed(32), end)),
                _ => format!("{start}:{end}:{stride}"),
            }
        };
        let ranges = Vec::from_iter(self.lengths.clone().into_iter().map(range));
        format!("{}({})", self.case.choose(&self.arrays), ranges.join(", "))
    }
}
