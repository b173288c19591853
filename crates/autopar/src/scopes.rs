//! Where the scope of a local array starts. One that is declared in a loop holds nothing from earlier iterations.

use heddle_ir::{Block, ObjectId, Stmt, walk};

pub fn declared_in(body: &[Stmt]) -> Vec<ObjectId> {
    let mut objects = Vec::new();
    walk(body, &mut |stmt| objects.extend(stmt.declared_object()));
    objects
}

pub fn remove_marks(list: &mut Block) {
    list.retain(|stmt| stmt.declared_object().is_none());
    list.iter_mut().flat_map(Stmt::blocks_mut).for_each(remove_marks);
}
