//! Where the scope of a local array starts. One that is declared in a loop holds nothing from earlier iterations.

use heddle_ir::{Block, Function, ObjectId, Op, Pure, Stmt, Type, walk, walk_mut};

pub fn declared_in(body: &[Stmt]) -> Vec<ObjectId> {
    let mut objects = Vec::new();
    walk(body, &mut |stmt| objects.extend(stmt.declared_object()));
    objects
}

/// Each leaves a mention, which keeps its object with the construct that it is in.
pub fn remove_marks(function: &mut Function, body: &mut Block) {
    walk_mut(body, &mut |stmt| {
        if stmt.declared_object().is_some() {
            stmt.results = vec![function.new_var(Type::Ptr)];
            stmt.op = Op::Pure(Pure::Move);
            stmt.args.truncate(1);
        }
    });
}
