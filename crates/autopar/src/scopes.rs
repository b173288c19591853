//! Where the scope of a local array starts. One that is declared in a loop holds nothing from earlier iterations.

use std::collections::HashMap;

use heddle_ir::{Block, ObjectId, Stmt, walk};

/// How often each object is named.
pub type Mentions = HashMap<ObjectId, usize>;

pub fn mentions(body: &[Stmt]) -> Mentions {
    let mut mentions = Mentions::new();
    walk(body, &mut |stmt| stmt.named_objects().into_iter().for_each(|it| *mentions.entry(it).or_default() += 1));
    mentions
}

pub fn declared_in(body: &[Stmt]) -> Vec<ObjectId> {
    let mut objects = Vec::new();
    walk(body, &mut |stmt| objects.extend(stmt.declared_object()));
    objects
}

pub fn remove_marks(list: &mut Block) {
    list.retain(|stmt| stmt.declared_object().is_none());
    list.iter_mut().flat_map(Stmt::blocks_mut).for_each(remove_marks);
}
