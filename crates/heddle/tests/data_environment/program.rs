//! Writes a random Fortran program, and does each of its steps in the model too.

use std::fmt::Write;

use fastrand::Rng;

use crate::Api;
use crate::model::{Model, Motion};
use crate::objects::Objects;

const STEPS: usize = 120;
const DEEPEST: usize = 3;
const UNDEFINED: i32 = -1;

struct Program<'a> {
    random: Rng,
    model: Model<'a>,
    objects: &'a Objects,
    body: String,
    /// The procedures of the module, and those that the main program contains.
    procedures: String,
    contained: String,
    steps: usize,
}

pub fn generate(api: Api, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let objects = &Objects::random(&mut random);
    let (body, procedures, contained) = Default::default();
    let mut program =
        Program { random, model: Model::new(objects, api), objects, body, procedures, contained, steps: 0 };
    objects.arrays.iter().for_each(|array| writeln!(program.body, "{} = 0", array.name).unwrap());
    while program.steps < STEPS {
        program.step(0);
    }
    (0..objects.arrays.len()).for_each(|array| program.check(array));
    let (Objects { type_definitions, declarations, allocations, .. }, Program { body, procedures, contained, .. }) =
        (objects, program);
    format!(
        "module types\nimplicit none\n{type_definitions}contains\n{procedures}\
         subroutine check(step, actual, expected)\ninteger :: step, expected(:), actual(size(expected))\n\
         if (all(actual == expected .or. expected == {UNDEFINED})) return\n\
         print *, 'step', step, ':', actual, 'is not', expected\nerror stop\nend subroutine\nend module\n\
         program main\nuse types\nimplicit none\n{declarations}integer, pointer :: p1(:), p2(:, :)\n\
         {allocations}{body}print '(a)', 'ok'\ncontains\n{contained}end program\n"
    )
}

impl Program<'_> {
    fn pick<'t>(&self, openacc: &'t str, openmp: &'t str) -> &'t str {
        if self.model.api == Api::OpenAcc { openacc } else { openmp }
    }

    fn directive(&mut self, openacc: &str, openmp: &str) {
        let text = self.pick(&format!("!$acc {openacc}"), &format!("!$omp target {openmp}")).to_owned();
        writeln!(self.body, "{text}").unwrap();
    }

    fn step(&mut self, depth: usize) {
        self.steps += 1;
        writeln!(self.body, "! step {}", self.steps).unwrap();
        // Steps gather on a few arrays, so that they meet.
        let count = self.objects.arrays.len();
        let array = (self.steps / 30 * 7 + self.random.usize(..3) * (count / 2 + 1)) % count;
        let way = self.objects.way_to(self.objects.arrays[array].block);
        let block = way[self.random.usize(..way.len())];
        match self.random.u8(..13) {
            0 | 1 => self.assign(array),
            2 | 3 => self.enter(block),
            4 | 5 => self.exit(block),
            6 | 7 => self.update(array),
            8 if depth < DEEPEST => self.data_construct(&way, depth),
            9 | 10 => self.region(array),
            _ => self.check(array),
        }
    }

    fn assign(&mut self, array: usize) {
        let array = &self.objects.arrays[array];
        let ((subscripts, _, cells), value) = (array.random_section(&mut self.random), 1000 * self.steps as i32);
        writeln!(self.body, "{}{subscripts} = {value}", array.name).unwrap();
        cells.into_iter().for_each(|cell| self.model.blocks[array.block].host[cell] = Some(value));
    }

    fn check(&mut self, array: usize) {
        let array = &self.objects.arrays[array];
        let values = self.model.blocks[array.block].host[array.cells()].iter();
        let values = Vec::from_iter(values.map(|value| value.unwrap_or(UNDEFINED).to_string()));
        writeln!(self.body, "call check({}, {}, [{}])", self.steps, array.name, values.join(", ")).unwrap();
    }

    /// Descriptors that were never copied in must not be used, nor copied out.
    fn random_motion(&mut self, block: usize) -> Motion {
        Motion { to: self.objects.blocks[block].is_derived || self.random.u8(..4) > 0, from: self.random.u8(..4) > 0 }
    }

    fn enter(&mut self, block: usize) {
        let (motion, name) = (self.random_motion(block), &self.objects.blocks[block].name);
        let (clause, map_type) = if motion.to { ("copyin", "to") } else { ("create", "alloc") };
        self.directive(&format!("enter data {clause}({name})"), &format!("enter data map({map_type}: {name})"));
        self.model.named_by(block).into_iter().for_each(|it| self.model.enter(it, motion, false));
    }

    fn exit(&mut self, block: usize) {
        let (named, name) = (self.model.named_by(block), &self.objects.blocks[block].name);
        // What a construct has mapped and attached is for its end to undo.
        if named.iter().any(|&it| self.model.blocks[it].structured > 0) || !self.model.is_present(block) {
            return;
        }
        let (motion, finalize) = (self.random_motion(block), self.random.u8(..3) == 0);
        let finalize = finalize && (self.model.api == Api::OpenAcc || !motion.from);
        let (clause, last) = (if motion.from { "copyout" } else { "delete" }, if finalize { " finalize" } else { "" });
        let map_type = if motion.from {
            "from"
        } else if finalize {
            "delete"
        } else {
            "release"
        };
        self.directive(&format!("exit data {clause}({name}){last}"), &format!("exit data map({map_type}: {name})"));
        // Nothing is looked for in a component that is absent.
        let is_met = |it: &usize| {
            self.objects.way_to(*it).iter().skip_while(|&&step| step != block).all(|&step| self.model.is_present(step))
        };
        let met = Vec::from_iter(named.into_iter().filter(is_met));
        met.into_iter().for_each(|it| self.model.exit(it, motion, false, finalize));
    }

    fn update(&mut self, array: usize) {
        let (array, to_device) = (&self.objects.arrays[array], self.random.bool());
        let (subscripts, _, cells) = array.random_section(&mut self.random);
        let ((clause, motion), name) = (if to_device { ("device", "to") } else { ("self", "from") }, &array.name);
        self.directive(
            &format!("update {clause}({name}{subscripts}) if_present"),
            &format!("update {motion}({name}{subscripts})"),
        );
        self.model.update(array.block, cells.into_iter(), to_device);
    }

    /// It names some of the blocks on one way, in any order.
    fn data_construct(&mut self, way: &[usize], depth: usize) {
        let (mut clauses, mut held) = (Vec::new(), Vec::<(usize, Motion)>::new());
        for &block in way {
            if self.random.u8(..3) > 0 && held.iter().all(|&(it, _)| it != block) {
                let (motion, name) = (self.random_motion(block), &self.objects.blocks[block].name);
                let kind = usize::from(motion.to) + 2 * usize::from(motion.from);
                let (clause, map_type) =
                    [("create", "alloc"), ("copyin", "to"), ("copyout", "from"), ("copy", "tofrom")][kind];
                clauses.push(self.pick(&format!("{clause}({name})"), &format!("map({map_type}: {name})")).to_owned());
                held.extend(self.model.named_by(block).into_iter().map(|it| (it, motion)));
            }
        }
        if clauses.is_empty() {
            return;
        }
        self.random.shuffle(&mut clauses);
        let text = format!("data {}", clauses.join(" "));
        self.directive(&text, &text);
        held.iter().for_each(|&(it, motion)| self.model.enter(it, motion, true));
        // The counts of attachments say what the end undoes only if the parents stay.
        let parents = Vec::from_iter(held.iter().filter_map(|&(it, _)| self.objects.blocks[it].parent));
        let attached = Vec::from_iter(
            held.iter()
                .map(|&(it, _)| self.objects.blocks[it].parent.is_some_and(|parent| self.model.is_present(parent))),
        );
        let parents = Vec::from_iter(parents.into_iter().filter(|&it| self.model.is_present(it)));
        parents.iter().for_each(|&it| self.model.blocks[it].structured += 1);
        (0..self.random.usize(3..10)).for_each(|_| self.step(depth + 1));
        parents.iter().for_each(|&it| self.model.blocks[it].structured -= 1);
        writeln!(self.body, "{}", self.pick("!$acc end data", "!$omp end target data")).unwrap();
        for (&(it, motion), was_attached) in held.iter().zip(attached) {
            self.model.blocks[it].attachments += usize::from(!was_attached);
            self.model.exit(it, motion, true, false);
        }
    }

    /// Adds to a section, under one of the names that it can have.
    fn region(&mut self, array: usize) {
        let (array, amount) = (&self.objects.arrays[array], self.steps as i32);
        let ((subscripts, rank, cells), way) =
            (array.random_section(&mut self.random), self.objects.way_to(array.block));
        let (section, shape) = (format!("{}{subscripts}", array.name), vec![":"; rank].join(", "));
        let construct = ["serial", "kernels"][self.random.usize(..2)];
        let construct = self.pick(construct, "target");
        let sentinel = self.pick("!$acc", "!$omp");
        let add =
            |name: &str| format!("{sentinel} {construct}\n{name} = {name} + {amount}\n{sentinel} end {construct}\n");
        let owner = self.random.choice(&array.owners).map(|&(length, ty)| (&array.name[..length], ty));
        let reachable_from = |name: &str| {
            let is_before = |&block: &usize| name.starts_with(&self.objects.blocks[block].name);
            self.model.is_reachable(&way[way.iter().rposition(is_before).unwrap_or(0)..])
        };
        // A part of an absent block would come on its own, and leave the rest as it is: the model needs no more.
        let code = match (self.random.u8(..7), owner) {
            (0 | 1, _) if self.model.is_reachable(&way) => add(&section),
            (2, _) if self.model.is_reachable(&way) => {
                write!(self.contained, "subroutine step{amount}\n{}end subroutine\n", add(&section)).unwrap();
                format!("call step{amount}\n")
            }
            (3, Some((owner, ty))) if reachable_from(owner) => {
                let inner = add(&format!("self{}", &section[owner.len()..]));
                write!(self.procedures, "subroutine step{amount}(self)\nclass(t{ty}) :: self\n{inner}end subroutine\n")
                    .unwrap();
                format!("call step{amount}({owner})\n")
            }
            (4, _) => format!("associate(alias => {section})\n{}end associate\n", add(&format!("alias({shape})"))),
            (5, _) => format!("p{rank} => {section}\n{}", add(&format!("p{rank}"))),
            _ => {
                write!(
                    self.procedures,
                    "subroutine step{amount}(view)\ninteger :: view({shape})\n{}end subroutine\n",
                    add("view")
                )
                .unwrap();
                format!("call step{amount}({section})\n")
            }
        };
        self.body += &code;
        self.model.add(array.block, &cells, amount);
    }
}
