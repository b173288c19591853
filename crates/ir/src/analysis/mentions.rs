//! The variables, objects and labels that statements name.

use crate::{Label, Local, Location, ObjectId, Op, Operand, Reduction, Stmt, Target, Var, walk};

/// Every variable that the list may set, nested constructs included. Sorted, each once.
pub fn assigned_vars(block: &[Stmt]) -> Vec<Var> {
    let mut vars = Vec::new();
    walk(block, &mut |stmt| {
        vars.extend(&stmt.results);
        if stmt.is_construct() {
            vars.extend(stmt.bound_vars());
            vars.extend(stmt.target_vars());
        }
    });
    vars.sort();
    vars.dedup();
    vars
}

pub fn replace_var(stmts: &mut [Stmt], old: Var, new: Var) {
    for stmt in stmts {
        stmt.rename(&mut |var| if var == old { new } else { var }, &mut |object| object, &mut |label| label);
    }
}

impl Stmt {
    /// Marks where an object's scope starts, by copying none of its bytes to itself.
    pub fn declaration(object: ObjectId, location: Location) -> Stmt {
        let args = vec![Operand::Object(object), Operand::Object(object), Operand::i64(0)];
        Stmt::new(Vec::new(), Op::Copy { align: 1, overlapping: false }, args, location)
    }

    pub fn declared_object(&self) -> Option<ObjectId> {
        let (Op::Copy { .. }, &Operand::Object(object)) = (&self.op, self.args.first()?) else { return None };
        (*self == Stmt::declaration(object, self.location)).then_some(object)
    }

    /// Replaces every variable, object and label here and in the nested lists.
    pub fn rename(
        &mut self,
        var: &mut impl FnMut(Var) -> Var,
        object: &mut impl FnMut(ObjectId) -> ObjectId,
        label: &mut impl FnMut(Label) -> Label,
    ) {
        for operand in self.operands_mut() {
            match operand {
                Operand::Var(it) => *it = var(*it),
                Operand::Object(it) => *it = object(*it),
                _ => {}
            }
        }
        for local in self.shared_mut().into_iter().flatten() {
            match local {
                Local::Var(it) => *it = var(*it),
                Local::Object(it) => *it = object(*it),
            }
        }
        self.private_mut().into_iter().flatten().for_each(|it| *it = object(*it));
        for reduction in self.reductions_mut() {
            if let Reduction::Custom { by_value: Some(it), .. } = reduction {
                (it.into, it.from, it.copy) = (var(it.into), var(it.from), object(it.copy));
            }
        }
        self.for_each_assigned(|it| *it = var(*it));
        self.targets_mut().into_iter().for_each(|it| *it = label(*it));
        if let Op::Label(it) = &mut self.op {
            *it = label(*it);
        }
        for stmt in self.blocks_mut().into_iter().flatten() {
            stmt.rename(var, object, label);
        }
    }

    /// The `shared` list, if it is a construct that has one.
    pub fn shared_mut(&mut self) -> Option<&mut Vec<Local>> {
        match &mut self.op {
            Op::Teams(it) => Some(&mut it.shared),
            Op::Parallel(it) => Some(&mut it.shared),
            _ => None,
        }
    }

    fn for_each_assigned(&mut self, mut visit: impl FnMut(&mut Var)) {
        self.results.iter_mut().for_each(&mut visit);
        if let Op::Loop(it) = &mut self.op {
            it.axes.iter_mut().map(|axis| &mut axis.var).chain(&mut it.iteration).for_each(&mut visit);
        }
        for reduction in self.reductions_mut() {
            if let Reduction::Scalar { private, .. } | Reduction::Array { private, .. } = reduction {
                visit(private);
            }
            if let Reduction::Scalar { target: Target::Var(target), .. } = reduction {
                visit(target);
            }
        }
    }
}
