//! Which construct each object belongs to.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Local, ObjectId, Op, Operand, Reduction, Stmt, walk, walk_mut};

impl Stmt {
    /// The objects of which each team, thread or lane of a construct has its own.
    pub fn private(&self) -> &[ObjectId] {
        match &self.op {
            Op::Teams(it) => &it.private,
            Op::Parallel(it) => &it.private,
            Op::Loop(it) => &it.private,
            _ => &[],
        }
    }

    pub fn private_mut(&mut self) -> Option<&mut Vec<ObjectId>> {
        match &mut self.op {
            Op::Teams(it) => Some(&mut it.private),
            Op::Parallel(it) => Some(&mut it.private),
            Op::Loop(it) => Some(&mut it.private),
            _ => None,
        }
    }

    /// The objects that it names as the code around it sees them: in its operands and its `shared` list.
    pub fn named_objects(&self) -> Vec<ObjectId> {
        let used = self.operands().into_iter().filter_map(|operand| operand.as_object());
        let shared = self.shared().iter().filter_map(|it| if let Local::Object(it) = *it { Some(it) } else { None });
        used.chain(shared).collect()
    }

    /// The private objects that its reductions combine by value.
    pub fn reduced_objects(&self) -> impl Iterator<Item = ObjectId> {
        self.reductions().iter().filter_map(|reduction| match reduction {
            Reduction::Custom { by_value, .. } => by_value.map(|it| it.copy),
            _ => None,
        })
    }
}

impl Operand {
    pub fn as_object(self) -> Option<ObjectId> {
        if let Operand::Object(object) = self { Some(object) } else { None }
    }
}

/// The objects that belong to these statements, or to constructs in them.
pub fn private_objects(stmts: &[Stmt]) -> BTreeSet<ObjectId> {
    let mut objects = BTreeSet::new();
    walk(stmts, &mut |stmt| objects.extend(stmt.private()));
    objects
}

/// The objects that these statements, or those in them, name.
pub fn named_objects(stmts: &[Stmt]) -> BTreeSet<ObjectId> {
    let mut objects = BTreeSet::new();
    walk(stmts, &mut |stmt| objects.extend(stmt.named_objects().into_iter().chain(stmt.reduced_objects())));
    objects
}

/// Gives each new object to the innermost construct that holds all the code which names it. For whoever has just
/// written that code: later passes may move it.
pub fn declare_objects(body: &mut [Stmt], is_new: impl Fn(ObjectId) -> bool) {
    let mut paths = BTreeMap::<ObjectId, Vec<usize>>::new();
    note_paths(body, &mut Vec::new(), &mut 0, &mut paths);
    let mut owned = BTreeMap::<usize, Vec<ObjectId>>::new();
    for (object, path) in paths.into_iter().filter(|(object, _)| is_new(*object)) {
        path.last().into_iter().for_each(|&owner| owned.entry(owner).or_default().push(object));
    }
    let mut number = 0;
    walk_mut(body, &mut |stmt| {
        if let Some(private) = stmt.private_mut() {
            private.extend(owned.remove(&number).unwrap_or_default());
            number += 1;
        }
    });
}

/// A path lists the constructs around a statement, outermost first, numbered in the order of [`walk`].
fn note_paths(list: &[Stmt], path: &mut Vec<usize>, count: &mut usize, common: &mut BTreeMap<ObjectId, Vec<usize>>) {
    let note = |common: &mut BTreeMap<ObjectId, Vec<usize>>, object, path: &Vec<usize>| {
        let common = common.entry(object).or_insert_with(|| path.clone());
        common.truncate(common.iter().zip(path).take_while(|(a, b)| a == b).count());
    };
    for stmt in list {
        stmt.named_objects().into_iter().for_each(|object| note(common, object, path));
        if stmt.is_construct() {
            path.push(*count);
            *count += 1;
            stmt.reduced_objects().for_each(|object| note(common, object, path));
            stmt.blocks().into_iter().for_each(|inner| note_paths(inner, path, count, common));
            path.pop();
        }
    }
}
