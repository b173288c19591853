//! Keeps who shares what as it is, while the other passes move and remove mentions.
//!
//! An object belongs to the innermost construct that holds all its mentions. So each object first gets an anchor
//! in its owner: a move without a result. In the end an anchor stays, as an ordinary move, only where it matters.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use heddle_ir::analysis::{VarSet, assigned_vars};
use heddle_ir::{Block, Function, Local, ObjectId, Op, Operand, Pure, Stmt, Type, walk, walk_mut};

/// The constructs around a place, outermost first, numbered in the order of [`walk`].
type Path = Vec<usize>;

pub fn anchored(stmt: &Stmt) -> Option<ObjectId> {
    match (&stmt.op, &stmt.args[..]) {
        (Op::Pure(Pure::Move), &[Operand::Object(object)]) if stmt.results.is_empty() => Some(object),
        _ => None,
    }
}

fn visit_with_paths(list: &[Stmt], path: &mut Path, count: &mut usize, visit: &mut impl FnMut(&Stmt, &Path)) {
    for stmt in list {
        visit(stmt, path);
        if stmt.is_construct() {
            path.push(*count);
            *count += 1;
            stmt.blocks().into_iter().for_each(|inner| visit_with_paths(inner, path, count, visit));
            path.pop();
        }
    }
}

fn objects_of(stmt: &Stmt) -> impl Iterator<Item = ObjectId> {
    stmt.operands().into_iter().filter_map(|it| if let Operand::Object(object) = *it { Some(object) } else { None })
}

/// Each object's owner, `None` being the function, as if there were no anchors.
fn owners(body: &[Stmt]) -> BTreeMap<ObjectId, Option<usize>> {
    let mut common = BTreeMap::<ObjectId, Path>::new();
    visit_with_paths(body, &mut Path::new(), &mut 0, &mut |stmt, path| {
        let shared = stmt.shared().iter().filter_map(|it| if let Local::Object(it) = *it { Some(it) } else { None });
        for object in objects_of(stmt).chain(shared).filter(|_| anchored(stmt).is_none()) {
            let common = common.entry(object).or_insert_with(|| path.clone());
            common.truncate(common.iter().zip(path).take_while(|(a, b)| a == b).count());
        }
    });
    common.into_iter().map(|(object, path)| (object, path.last().copied())).collect()
}

/// An anchor comes before every other mention of its object.
pub fn anchor_objects(body: &mut Block) {
    if !body.iter().any(Stmt::is_construct) {
        return;
    }
    let mut anchors = HashMap::<Option<usize>, Block>::new();
    for (object, owner) in owners(body) {
        let anchor = Stmt::new(Vec::new(), Op::Pure(Pure::Move), vec![Operand::Object(object)], Default::default());
        anchors.entry(owner).or_default().push(anchor);
    }
    body.splice(0..0, anchors.remove(&None).unwrap_or_default());
    let mut numbers = 0..;
    walk_mut(body, &mut |stmt| {
        if let Some(first) = stmt.blocks_mut().into_iter().next() {
            first.splice(0..0, anchors.remove(&numbers.next()).unwrap_or_default());
        }
    });
}

/// Also takes objects that nothing uses out of the `shared` lists.
pub fn release_anchors(function: &mut Function, body: &mut Block) {
    let mut used = BTreeSet::new();
    walk(body, &mut |stmt| used.extend(objects_of(stmt).filter(|_| anchored(stmt).is_none())));
    walk_mut(body, &mut |stmt| {
        if let Some(shared) = stmt.shared_mut() {
            shared.retain(|local| !matches!(local, Local::Object(object) if !used.contains(object)));
        }
    });
    let (owners, mut needed) = (owners(body), BTreeSet::new());
    visit_with_paths(body, &mut Path::new(), &mut 0, &mut |stmt, path| {
        let moves = |object: &ObjectId| owners.get(object).is_some_and(|owner| owner.as_ref() != path.last());
        needed.extend(anchored(stmt).filter(moves));
    });
    settle_anchors(function, body, &needed);
}

fn settle_anchors(function: &mut Function, list: &mut Block, needed: &BTreeSet<ObjectId>) {
    list.retain(|stmt| anchored(stmt).is_none_or(|object| needed.contains(&object)));
    for stmt in list {
        if anchored(stmt).is_some() {
            stmt.results.push(function.new_var(Type::Ptr));
        }
        stmt.blocks_mut().into_iter().for_each(|inner| settle_anchors(function, inner, needed));
    }
}

/// A variable that no construct both shares and assigns is the same whether shared or copied, and leaves the
/// `shared` lists. Returns the others, which may change under a thread that reads them.
pub fn unshare_unwritten_vars(body: &mut Block) -> VarSet {
    let mut racy = VarSet::default();
    walk(body, &mut |stmt| {
        if !stmt.shared().is_empty() {
            let assigned = assigned_vars(std::slice::from_ref(stmt));
            let vars = stmt.shared().iter().filter_map(|it| if let Local::Var(var) = *it { Some(var) } else { None });
            racy.extend(vars.filter(|var| assigned.binary_search(var).is_ok()));
        }
    });
    walk_mut(body, &mut |stmt| {
        if let Some(shared) = stmt.shared_mut() {
            shared.retain(|local| !matches!(*local, Local::Var(var) if !racy.contains(var)));
        }
    });
    racy
}
