//! Finds the objects that can become variables, and their fields.

use std::collections::{BTreeMap, HashMap, HashSet};

use heddle_ir::{Block, Function, ObjectId, Op, Operand, Pure, Reduction, Sharing, Stmt, Target, Type, Var, walk};

/// More would cost more registers than they save accesses.
const MOST_FIELDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub object: ObjectId,
    pub offset: u64,
}

/// The variables whose only assignment gives them an address within an object.
pub struct Addresses(HashMap<Var, Position>);

impl Addresses {
    pub fn of(function: &Function, body: &Block) -> Addresses {
        let mut places = HashMap::new();
        let mut assigned: HashSet<Var> = function.params.iter().map(|param| param.var).collect();
        walk(body, &mut |stmt| {
            for var in stmt.results.iter().copied().chain(stmt.bound_vars()).chain(stmt.target_vars()) {
                match constant_address(stmt).filter(|_| !assigned.contains(&var)) {
                    Some(place) => places.insert(var, place),
                    None => places.remove(&var),
                };
                assigned.insert(var);
            }
        });
        Addresses(places)
    }

    pub fn place(&self, address: Operand) -> Option<Position> {
        match address {
            Operand::Object(object) => Some(Position { object, offset: 0 }),
            Operand::Var(var) => self.0.get(&var).copied(),
            _ => None,
        }
    }
}

fn constant_address(stmt: &Stmt) -> Option<Position> {
    match (&stmt.op, &stmt.args[..]) {
        (Op::Pure(Pure::Move), &[Operand::Object(object)]) => Some(Position { object, offset: 0 }),
        (Op::Pure(Pure::Offset), &[Operand::Object(object), bytes]) => Some(Position { object, offset: size(bytes)? }),
        _ => None,
    }
}

fn size(bytes: Operand) -> Option<u64> {
    u64::try_from(bytes.as_int()?).ok()
}

#[derive(Default)]
pub struct Layout {
    /// By offset; they do not overlap.
    pub fields: BTreeMap<u64, Type>,
    /// The number of constructs around the code that may name it.
    pub depth: usize,
}

pub type Layouts = BTreeMap<ObjectId, Layout>;

/// A copy, or a fill if it has no source. A side that is `None` is not in an object.
#[derive(Clone, Copy)]
struct Transfer {
    to: Option<Position>,
    from: Option<Position>,
    bytes: u64,
}

/// What lies between the function and a statement.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    depth: usize,
    /// That of the code directly inside the innermost loop that may be shared out, or 0.
    loop_depth: usize,
    in_merge: bool,
}

struct Survey<'a> {
    function: &'a Function,
    addresses: &'a Addresses,
    /// The objects that are still candidates.
    layouts: Layouts,
    transfers: Vec<Transfer>,
    mentioned: HashSet<ObjectId>,
    changed: bool,
}

pub fn layouts(function: &Function, body: &Block, addresses: &Addresses) -> Layouts {
    let layouts = function.objects.keys().map(|object| (object, Layout::default())).collect();
    let mut survey =
        Survey { function, addresses, layouts, transfers: Vec::new(), mentioned: HashSet::new(), changed: true };
    survey.visit_list(body, Surroundings::default());
    survey.layouts.retain(|object, _| survey.mentioned.contains(object));
    survey.settle_transfers();
    survey.layouts
}

impl Survey<'_> {
    fn reject(&mut self, object: ObjectId) {
        self.changed |= self.layouts.remove(&object).is_some();
    }

    fn visit_list(&mut self, list: &[Stmt], around: Surroundings) {
        for stmt in list {
            self.visit(stmt, around);
            let mut inside = Surroundings { depth: around.depth + 1, ..around };
            if matches!(&stmt.op, Op::Loop(it) if it.sharing != Sharing::Sequential) {
                inside.loop_depth = inside.depth;
            }
            for block in stmt.blocks() {
                let is_merge = |it: &Reduction| matches!(it, Reduction::Custom { merge, by_value: None } if std::ptr::eq(merge, block));
                let in_merge = around.in_merge || stmt.reductions().iter().any(is_merge);
                self.visit_list(block, Surroundings { in_merge, ..inside });
            }
        }
    }

    fn visit(&mut self, stmt: &Stmt, around: Surroundings) {
        stmt.reduced_objects().for_each(|object| self.reject(object));
        for object in stmt.private() {
            self.layouts.entry(*object).and_modify(|layout| layout.depth = around.depth + 1);
        }
        for (position, &operand) in stmt.operands().into_iter().enumerate() {
            let Some(place) = self.addresses.place(operand) else { continue };
            self.mentioned.insert(place.object);
            let Some(layout) = self.layouts.get(&place.object) else { continue };
            let is_written = position == 0 && matches!(stmt.op, Op::Store(_) | Op::Copy { .. } | Op::Fill { .. });
            let writes = is_written || stmt.is_construct();
            let lanes_share_it = around.loop_depth > layout.depth;
            if around.in_merge || (writes && lanes_share_it) || !self.record(stmt, position, place) {
                self.reject(place.object);
            }
        }
    }

    /// Returns whether variables can stand in for this use of an address.
    fn record(&mut self, stmt: &Stmt, position: usize, place: Position) -> bool {
        match (&stmt.op, position) {
            (Op::Load(access), 0) if !access.volatile => self.add_field(place, self.function.vars[stmt.results[0]].ty),
            (Op::Store(access), 0) if !access.volatile => self.add_field(place, self.function.type_of(stmt.args[1])),
            (Op::Fill { .. }, 0) if stmt.args[1].as_int().is_none() => return false,
            (Op::Copy { .. } | Op::Fill { .. }, 0 | 1) => {
                let Some(bytes) = size(stmt.args[2]) else { return false };
                let (to, from) = (self.addresses.place(stmt.args[0]), self.addresses.place(stmt.args[1]));
                self.transfers.push(Transfer { to, from, bytes });
                return place.offset + bytes <= self.function.objects[place.object].bytes;
            }
            (Op::Loop(_) | Op::Parallel(_), _) => {
                let address = *stmt.operands()[position];
                let is_its = |it: &&Reduction| matches!(it, Reduction::Scalar { target, .. } if *target == Target::Memory(address));
                let Some(&Reduction::Scalar { private, .. }) = stmt.reductions().iter().find(is_its) else {
                    return false;
                };
                let ty = self.function.vars[private].ty;
                self.add_field(place, ty);
                let is_only_use = stmt.operands().into_iter().filter(|it| **it == address).count() == 1;
                return is_only_use
                    && self.layouts.get(&place.object).is_some_and(|it| it.fields.get(&place.offset) == Some(&ty));
            }
            _ => return matches!(stmt.results[..], [result] if self.addresses.place(result.into()).is_some()),
        }
        true
    }

    fn add_field(&mut self, Position { object, offset }: Position, ty: Type) {
        let Some(Layout { fields, .. }) = self.layouts.get_mut(&object) else { return };
        let end = offset + ty.bytes();
        match fields.range(..end).next_back() {
            Some((&at, other)) if at == offset && other.bytes() == ty.bytes() => {}
            Some((&at, other)) if at + other.bytes() > offset => self.reject(object),
            _ if fields.len() == MOST_FIELDS || end > self.function.objects[object].bytes => self.reject(object),
            _ => {
                fields.insert(offset, ty);
                self.changed = true;
            }
        }
    }

    /// Gives both sides of each copy the same fields, and covers with fields all that is copied to memory.
    fn settle_transfers(&mut self) {
        let transfers = std::mem::take(&mut self.transfers);
        while std::mem::take(&mut self.changed) {
            for &Transfer { to, from, bytes } in &transfers {
                self.pass_fields_on(to, from, bytes);
                self.pass_fields_on(from, to, bytes);
            }
            // Made-up fields come last, when no more of the program's own can be found.
            for &Transfer { to, from, bytes } in if self.changed { &[][..] } else { &transfers } {
                if let Some(from) = from.filter(|_| !to.is_some_and(|to| self.layouts.contains_key(&to.object))) {
                    self.fill_gaps(from, bytes);
                }
            }
        }
    }

    fn pass_fields_on(&mut self, place: Option<Position>, other: Option<Position>, bytes: u64) {
        let Some((place, layout)) = place.and_then(|it| Some((it, self.layouts.get(&it.object)?))) else { return };
        let end = place.offset + bytes;
        let touched = layout.fields.range(..end).filter(|&(at, ty)| at + ty.bytes() > place.offset);
        for (at, ty) in touched.map(|(&at, &ty)| (at, ty)).collect::<Vec<_>>() {
            if at < place.offset || at + ty.bytes() > end {
                return self.reject(place.object);
            }
            if let Some(other) = other {
                self.add_field(Position { object: other.object, offset: other.offset + (at - place.offset) }, ty);
            }
        }
    }

    fn fill_gaps(&mut self, Position { object, mut offset }: Position, bytes: u64) {
        let end = offset + bytes;
        while let Some(layout) = self.layouts.get(&object).filter(|_| offset < end) {
            let next = layout.fields.range(offset..end).next();
            let room = next.map_or(end, |(&at, _)| at) - offset;
            let fits = |ty: &Type| ty.bytes() <= room && offset % ty.bytes() == 0;
            let filler = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().find(fits);
            let Some(ty) = filler.or(next.map(|(_, &ty)| ty)) else { return };
            self.add_field(Position { object, offset }, ty);
            offset += ty.bytes();
        }
    }
}
