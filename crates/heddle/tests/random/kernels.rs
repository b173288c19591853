//! `kernels` regions that promise nothing. Their statements share a few arrays and scalars, so that many loops carry
//! a dependence and many others just miss one.

use crate::case::{Case, clause};
use crate::syntax::{LONG, Language, Type, Variable};

/// Indices stay below this, and subscripts below `EXTENT`.
const LONGEST: i64 = 40;
const EXTENT: u64 = 4 * LONGEST as u64 + 16;

struct Kernels {
    case: Case,
    arrays: Vec<Variable>,
    scalars: Vec<String>,
    /// Holds subscripts, many of them twice.
    table: Variable,
    offsets: Vec<String>,
    indices: Vec<String>,
    /// The chance that a reference is not the plain one is one in this many.
    tameness: u32,
}

pub fn generate(mut case: Case) -> String {
    let language = case.language;
    let mut arrays = Vec::new();
    for rank in [1, 1, 1, 2, 2] {
        let ty = case.choose(&[Type::Signed(32), LONG, Type::Real(32), Type::Real(64)]);
        arrays.push(case.output("a", ty, if rank == 1 { &[2 * EXTENT] } else { &[EXTENT, EXTENT] }));
    }
    let scalars = (0..4).map(|_| case.output("s", LONG, &[]).name).collect();
    let table = case.output("k", Type::Signed(32), &[EXTENT]);
    let data = clause("copy(", &case.output_names());
    let present = if case.one_in(2) { alias(&mut case, &mut arrays) } else { String::new() };
    let offsets = [0, 1, 5].map(|offset| case.input(Type::Signed(32), offset)).into();
    let tameness = case.choose(&[2, 4, 10]);
    let mut region = Kernels { case, arrays, scalars, table, offsets, indices: Vec::new(), tameness };
    let body: String = (0..region.case.rng.u32(1..=3)).map(|_| region.outermost()).collect();
    region.case.finish(&language.construct("acc data", &data, &language.construct("acc kernels", &present, &body)))
}

/// Adds a pointer into the first array, and returns the clause that finds it there.
fn alias(case: &mut Case, arrays: &mut Vec<Variable>) -> String {
    if case.language == Language::Fortran {
        return String::new();
    }
    let (pointer, offset) = (case.undeclared("p", arrays[0].ty, &[EXTENT]), case.choose(&[0, 1, 7, EXTENT]));
    let (ty, name) = (case.language.type_name(pointer.ty), pointer.name.clone());
    case.declarations += &format!("{ty} *{name} = {} + {offset} + zero;\n", arrays[0].name);
    arrays.push(pointer);
    format!(" present({name}[0:{EXTENT}])")
}

impl Kernels {
    fn outermost(&mut self) -> String {
        match self.case.rng.u32(..8) {
            0 => self.statement(),
            1 | 2 if self.case.language == Language::Fortran => self.array_assignment(),
            _ => self.nest(),
        }
    }

    fn array_assignment(&mut self) -> String {
        let length = self.case.rng.u64(1..70);
        let [to, from, other] = [(); 3].map(|()| {
            let (name, start, stride) =
                (&self.arrays[self.case.rng.usize(..3)].name, self.case.rng.u64(..3), self.case.rng.u64(1..3));
            let end = start + stride * (length - 1);
            if self.case.one_in(5) {
                format!("{name}({end}:{start}:-{stride})")
            } else {
                format!("{name}({start}:{end}:{stride})")
            }
        });
        format!("{to} = mod(int({from}, 8) + 3 * int({other}, 8), 1009_8)\n")
    }

    fn nest(&mut self) -> String {
        let language = self.case.language;
        let index = self.case.declared("i", Type::Signed(32), &[]).name;
        let count =
            self.case.choose(&[0, 1, 7, 33, LONGEST, LONGEST]).min(if self.indices.len() == 2 { 3 } else { LONGEST });
        let end = match self.indices.last() {
            Some(outer) if self.case.one_in(5) => outer.clone(),
            _ if self.case.one_in(2) => self.case.input(Type::Signed(32), count.into()),
            _ => count.to_string(),
        };
        let header = match self.case.rng.u32(..6) {
            0 => language
                .pick(format!("{index} = {end} - 1; {index} >= 0; {index}--"), format!("{index} = {end} - 1, 0, -1")),
            1 => language
                .pick(format!("{index} = 1; {index} < {end}; {index} += 2"), format!("{index} = 1, {end} - 1, 2")),
            _ => language.counting(&index, &end),
        };
        self.indices.push(index.clone());
        let mut body = String::new();
        for _ in 0..self.case.choose(&[1, 1, 2, 3]) {
            body += &if self.indices.len() < 3 && self.case.one_in(1 + self.indices.len() as u32) {
                self.nest()
            } else {
                self.statement()
            };
        }
        let has_directive = self.case.one_in(4);
        if !has_directive && self.case.one_in(4 * self.tameness) {
            body +=
                &language.when(&format!("{} > 900", self.value()), &language.statement(language.pick("break", "exit")));
        }
        self.indices.pop();
        if has_directive {
            return language.directive(self.case.choose(&["acc loop", "acc loop auto"]))
                + &language.repeat(&header, &body);
        }
        let scalar = self.case.choose(&self.scalars);
        let after = self.case.one_in(8).then(|| language.assign(&scalar, format_args!("{index} + 1")));
        language.repeat(&header, &body) + &after.unwrap_or_default()
    }

    fn statement(&mut self) -> String {
        let (language, scalar, value) = (self.case.language, self.case.choose(&self.scalars), self.value());
        match self.case.rng.u32(..12) {
            0 => language.assign(&scalar, format_args!("{scalar} + {value}")),
            1 => language.when(&format!("{value} > {scalar}"), &language.assign(&scalar, &value)),
            2 => {
                language.assign(&scalar, &value)
                    + &language.assign(&self.reference(), language.remainder(format!("7 * {scalar}"), 1009))
            }
            3 if self.case.one_in(2) => language.assign(&scalar, &value),
            4 => language.when(&format!("{} > 0", language.remainder(value, 3)), &self.statement()),
            _ => language.assign(&self.reference(), value),
        }
    }

    fn value(&mut self) -> String {
        let language = self.case.language;
        let mut terms = vec![
            language.long(self.reference()),
            format!("{} * {}", self.case.rng.u32(2..90), language.long(self.reference())),
        ];
        terms.extend(self.indices.last().cloned());
        if self.case.one_in(2 * self.tameness) {
            terms.push(self.case.choose(&self.scalars));
        }
        language.remainder(terms.join(" + "), 1009)
    }

    fn reference(&mut self) -> String {
        let array = self.case.choose(&self.arrays);
        let subscripts = Vec::from_iter((0..array.extents.len()).rev().map(|from_inside| self.subscript(from_inside)));
        self.case.language.element(&array.name, &subscripts)
    }

    fn subscript(&mut self, from_inside: usize) -> String {
        let Some(index) = self.indices.iter().rev().nth(from_inside).cloned() else {
            return self.case.rng.u32(..3).to_string();
        };
        if !self.case.one_in(self.tameness) {
            return index;
        }
        let (other, offset) = (self.case.choose(&self.indices), self.case.choose(&[0, 1, 1, 2, LONGEST - 1, LONGEST]));
        match self.case.rng.u32(..11) {
            0 => format!("2 * {index} + {offset}"),
            1 => format!("{LONGEST} - {index}"),
            2 => format!("{index} + {other} + {offset}"),
            3 => format!("{index} / 2"),
            4 => self.case.language.element(&self.table.name, &[index]),
            5 => format!("{index} + {}", self.case.choose(&self.offsets)),
            6 => format!("{} * {index} / 2", self.case.choose(&self.offsets)),
            7 => format!("3 * {other} + {index}"),
            8 => other,
            _ => format!("{index} + {offset}"),
        }
    }
}
