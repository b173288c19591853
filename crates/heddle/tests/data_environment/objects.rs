//! Random derived types, and the objects that a program makes of them.

use std::fmt::Write;

use fastrand::Rng;

/// Memory that is allocated, and so mapped, as one.
#[derive(Default)]
pub struct Block {
    /// The designator of all of it.
    pub name: String,
    /// The block that holds its descriptor.
    pub parent: Option<usize>,
    pub is_pointer: bool,
    /// It is of a derived type, and so may hold descriptors.
    pub is_derived: bool,
    pub is_array: bool,
    /// How many integers it has.
    pub cells: usize,
}

/// An array of integers, within a block.
pub struct Array {
    pub name: String,
    pub block: usize,
    pub first_cell: usize,
    /// Lower bounds and extents.
    pub dimensions: Vec<(i32, i32)>,
    /// The scalars of derived type on the way to it: how much of the name each is, and its type.
    pub owners: Vec<(usize, usize)>,
}

#[derive(Clone)]
struct Component {
    /// `None` for integers.
    ty: Option<usize>,
    attribute: &'static str,
    dimensions: Vec<(i32, i32)>,
}

#[derive(Default)]
pub struct Objects {
    types: Vec<Vec<Component>>,
    pub blocks: Vec<Block>,
    pub arrays: Vec<Array>,
    pub type_definitions: String,
    pub declarations: String,
    pub allocations: String,
}

const TYPES: usize = 3;

fn bounds(dimensions: &[(i32, i32)]) -> String {
    let each = dimensions.iter().map(|(lower, extent)| format!("{lower}:{}", lower + extent - 1));
    if dimensions.is_empty() { String::new() } else { format!("({})", Vec::from_iter(each).join(", ")) }
}

impl Component {
    /// Of a type below `types`, or of integers.
    fn random(random: &mut Rng, types: usize) -> Component {
        let ty = (types > 0 && random.u8(..3) > 0).then(|| random.usize(types.saturating_sub(2)..types));
        let attribute = ["", ", allocatable", ", allocatable", ", pointer"][random.usize(..4)];
        let (rank, longest) = if ty.is_some() { (random.usize(..2), 2) } else { (random.usize(1..3), 4) };
        Component {
            ty,
            attribute,
            dimensions: (0..rank).map(|_| (random.i32(-1..3), random.i32(2..=longest))).collect(),
        }
    }

    fn declaration(&self, name: &str, otherwise: &str) -> String {
        let ty = self.ty.map_or("integer".into(), |ty| format!("type(t{ty})"));
        let deferred = format!("({})", vec![":"; self.dimensions.len()].join(", "));
        let shape =
            if self.attribute.is_empty() || self.dimensions.is_empty() { bounds(&self.dimensions) } else { deferred };
        format!(
            "{ty}{}{} :: {name}{shape}\n",
            self.attribute,
            if self.attribute == ", pointer" { "" } else { otherwise }
        )
    }
}

impl Objects {
    pub fn random(random: &mut Rng) -> Objects {
        let mut objects = Objects::default();
        for ty in 0..TYPES {
            let components = Vec::from_iter((0..2).map(|_| Component::random(random, ty)));
            let declared = components.iter().enumerate().map(|(n, it)| it.declaration(&format!("c{n}"), ""));
            write!(objects.type_definitions, "type t{ty}\n{}end type\n", String::from_iter(declared)).unwrap();
            objects.types.push(components);
        }
        for (name, types) in [("x", TYPES), ("y", TYPES), ("z", 0)] {
            let variable = Component::random(random, types);
            objects.declarations += &variable.declaration(name, ", target");
            objects.add(name.into(), &variable, None, &[]);
        }
        objects
    }

    fn add(&mut self, name: String, component: &Component, within: Option<usize>, owners: &[(usize, usize)]) {
        let Component { ty, attribute, dimensions } = component;
        if !attribute.is_empty() {
            writeln!(self.allocations, "allocate({name}{})", bounds(dimensions)).unwrap();
        }
        let block = within.filter(|_| attribute.is_empty()).unwrap_or_else(|| {
            let (is_pointer, is_derived, is_array) = (*attribute == ", pointer", ty.is_some(), !dimensions.is_empty());
            self.blocks.push(Block { name: name.clone(), parent: within, is_pointer, is_derived, is_array, cells: 0 });
            self.blocks.len() - 1
        });
        let Some(ty) = *ty else {
            let first_cell = self.blocks[block].cells;
            self.blocks[block].cells += dimensions.iter().map(|&(_, extent)| extent as usize).product::<usize>();
            return self.arrays.push(Array {
                name,
                block,
                first_cell,
                dimensions: dimensions.clone(),
                owners: owners.to_vec(),
            });
        };
        self.blocks[block].is_array |= !dimensions.is_empty();
        let elements = dimensions.first().map_or(vec![name.clone()], |&(lower, extent)| {
            (lower..lower + extent).map(|index| format!("{name}({index})")).collect()
        });
        for element in elements {
            let owners = [owners, &[(element.len(), ty)]].concat();
            for (n, inner) in self.types[ty].clone().iter().enumerate() {
                self.add(format!("{element}%c{n}"), inner, Some(block), &owners);
            }
        }
    }

    /// The blocks from a variable down to this one.
    pub fn way_to(&self, block: usize) -> Vec<usize> {
        let mut way = Vec::from_iter(std::iter::successors(Some(block), |&it| self.blocks[it].parent));
        way.reverse();
        way
    }

    pub fn children(&self, block: usize) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(move |&it| self.blocks[it].parent == Some(block))
    }

    /// The block and its allocatable components, to any depth, parents first.
    pub fn deep(&self, block: usize) -> Vec<usize> {
        let allocatables = self.children(block).filter(|&it| !self.blocks[it].is_pointer);
        [block].into_iter().chain(allocatables.flat_map(|it| self.deep(it))).collect()
    }
}

impl Array {
    /// Its subscripts, its rank and its cells in the order of its elements. The rank is at least 1.
    pub fn random_section(&self, random: &mut Rng) -> (String, usize, Vec<usize>) {
        let (mut subscripts, mut rank, mut cells, mut stride) = (Vec::new(), 0, vec![self.first_cell], 1);
        for (n, &(lower, extent)) in self.dimensions.iter().enumerate() {
            let (one, other, step) = (random.i32(0..extent), random.i32(0..extent), random.i32(1..3));
            let (low, high) = (one.min(other), one.max(other));
            let (text, indices) = match random.u8(..4) {
                0 if rank > 0 || n + 1 < self.dimensions.len() => (format!("{}", lower + one), vec![one]),
                1 => (
                    format!("{}:{}:-{step}", lower + high, lower + low),
                    (low..=high).rev().step_by(step as usize).collect(),
                ),
                2 => (format!("{}::{step}", lower + low), (low..extent).step_by(step as usize).collect()),
                _ => (":".into(), (0..extent).collect()),
            };
            rank += usize::from(text.contains(':'));
            subscripts.push(text);
            cells = indices
                .iter()
                .flat_map(|index| cells.iter().map(move |cell| cell + (index * stride) as usize))
                .collect();
            stride *= extent;
        }
        (format!("({})", subscripts.join(", ")), rank, cells)
    }

    pub fn cells(&self) -> std::ops::Range<usize> {
        self.first_cell..self.first_cell + self.dimensions.iter().map(|&(_, extent)| extent as usize).product::<usize>()
    }
}
