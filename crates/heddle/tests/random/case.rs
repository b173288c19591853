//! One procedure with one region: its variables, the inputs that it makes up, and the digests that it prints.

use fastrand::Rng;

use crate::syntax::{LONG, Language, Type, Variable};

pub struct Case {
    pub name: String,
    pub seed: u64,
    pub language: Language,
    pub rng: Rng,
    /// The functions that the region calls.
    pub functions: String,
    pub declarations: String,
    /// What runs on the host before the region.
    pub setup: String,
    /// What the region may write.
    pub outputs: Vec<Variable>,
    names: u32,
}

impl Case {
    pub fn new(language: Language, seed: u64) -> Case {
        let (name, rng, empty) = (format!("seed{seed}"), Rng::with_seed(seed), String::new);
        Case {
            name,
            seed,
            language,
            rng,
            functions: empty(),
            declarations: empty(),
            setup: empty(),
            outputs: Vec::new(),
            names: 0,
        }
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// One time in `cases`, a clause with one of these arguments.
    pub fn maybe_clause(&mut self, cases: u32, name: &str, arguments: &[&str]) -> String {
        if self.one_in(cases) { format!(" {name}({})", self.choose(arguments)) } else { String::new() }
    }

    pub fn any_type(&mut self) -> Type {
        let others = vec![Type::Real(32), Type::Real(64), Type::Real(64), Type::Complex, Type::Logical];
        self.choose(&[self.language.integers(), others].concat())
    }

    pub fn undeclared(&mut self, prefix: &str, ty: Type, extents: &[u64]) -> Variable {
        self.names += 1;
        Variable { name: format!("{prefix}{}", self.names), ty, extents: extents.into() }
    }

    pub fn declared(&mut self, prefix: &str, ty: Type, extents: &[u64]) -> Variable {
        let variable = self.undeclared(prefix, ty, extents);
        self.declarations += &self.language.declare(&variable);
        variable
    }

    /// A variable that has this value, unknown to the compiler.
    pub fn input(&mut self, ty: Type, value: i128) -> String {
        let name = self.declared("n", ty, &[]).name;
        self.setup += &self.language.assign(&name, format_args!("{} + zero", self.language.literal(ty, value)));
        name
    }

    /// An output that starts with small numbers.
    pub fn output(&mut self, prefix: &str, ty: Type, extents: &[u64]) -> Variable {
        let (variable, language) = (self.declared(prefix, ty, extents), self.language);
        let modulus = self.choose(&[7, 11, 13]);
        self.setup += &self.for_each_element(&variable, |place, position| {
            language.assign(place, language.convert(ty, &language.remainder(position, modulus)))
        });
        self.outputs.push(variable.clone());
        variable
    }

    fn for_each_element(&self, variable: &Variable, visit: impl Fn(&str, &str) -> String) -> String {
        let (language, subscripts) =
            (self.language, &["row".to_owned(), "column".to_owned()][..variable.extents.len()]);
        let position = subscripts.iter().fold(language.literal(LONG, 3), |sum, it| format!("3 * ({sum}) + {it}"));
        let inner = visit(&language.element(&variable.name, subscripts), &position);
        let axes = subscripts.iter().zip(&variable.extents).rev();
        axes.fold(inner, |body, (index, extent)| language.repeat(&language.counting(index, extent), &body))
    }

    pub fn output_names(&self) -> Vec<String> {
        self.outputs.iter().map(|output| output.name.clone()).collect()
    }

    pub fn finish(self, region: &str) -> String {
        let (language, mut body) = (self.language, format!("{}{region}", self.setup));
        for output in &self.outputs {
            body += &language.assign("hash", 0);
            body += &self.for_each_element(output, |place, _| {
                let next = format!("31 * hash + {}", language.digest(output.ty, place));
                language.assign("hash", language.remainder(next, 1_000_000_007))
            });
            body += &language.print(&format!("{} {}", self.name, output.name), "hash");
        }
        let own = language.pick("long row, column, hash;\n", "integer(8) :: row, column, hash\n");
        self.functions + &language.procedure(&self.name, &format!("{own}{}", self.declarations), &body)
    }
}

pub fn clause(name: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!(" {name}{})", items.join(", ")) }
}
