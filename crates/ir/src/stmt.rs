//! Statements, and ways to visit what they hold.

use crate::{ByValue, Label, Local, Location, Loop, Op, Operand, Reduction, Schedule, Sharing, Target, Var};

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub results: Vec<Var>,
    pub op: Op,
    pub args: Vec<Operand>,
    pub location: Location,
}

/// Defines a method for shared references and its twin for mutable ones from one body.
macro_rules! accessors {
    ($($mutable:ident)?; $blocks:ident, $operands:ident, $reductions:ident, $labels:ident) => {
        /// The lists inside a construct, in the order in which they run.
        pub fn $blocks(&$($mutable)? self) -> Vec<&$($mutable)? Block> {
            let (mut blocks, reductions, finish) = match &$($mutable)? self.op {
                Op::Teams(it) => (vec![&$($mutable)? it.body], &$($mutable)? it.reductions, &$($mutable)? it.finish),
                Op::Parallel(it) => (vec![&$($mutable)? it.body], &$($mutable)? it.reductions, &$($mutable)? it.finish),
                Op::Loop(it) => (
                    vec![&$($mutable)? it.start, &$($mutable)? it.body, &$($mutable)? it.last],
                    &$($mutable)? it.reductions,
                    &$($mutable)? it.finish,
                ),
                _ => return Vec::new(),
            };
            for reduction in reductions {
                if let Reduction::Custom { merge, .. } = reduction {
                    blocks.push(merge);
                }
            }
            blocks.push(finish);
            blocks
        }

        pub fn $reductions(&$($mutable)? self) -> &$($mutable)? [Reduction] {
            match &$($mutable)? self.op {
                Op::Teams(it) => &$($mutable)? it.reductions,
                Op::Parallel(it) => &$($mutable)? it.reductions,
                Op::Loop(it) => &$($mutable)? it.reductions,
                _ => &$($mutable)? [],
            }
        }

        /// The arguments, or a construct's own operands. A reduction's target variable is not among them.
        pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Operand> {
            let mut operands = Vec::from_iter(&$($mutable)? self.args);
            let reductions = match &$($mutable)? self.op {
                Op::Teams(it) => {
                    let sizes = [&$($mutable)? it.at_least, &$($mutable)? it.at_most, &$($mutable)? it.thread_limit];
                    operands.extend(sizes.into_iter().flatten());
                    &$($mutable)? it.reductions
                }
                Op::Parallel(it) => {
                    operands.extend(&$($mutable)? it.num_threads);
                    &$($mutable)? it.reductions
                }
                Op::Loop(it) => {
                    for axis in &$($mutable)? it.axes {
                        operands.extend([&$($mutable)? axis.first, &$($mutable)? axis.step, &$($mutable)? axis.count]);
                    }
                    operands.extend(&$($mutable)? it.independent_if);
                    if let Sharing::OpenMp(clauses) = &$($mutable)? it.sharing {
                        for schedule in [&$($mutable)? clauses.distribute, &$($mutable)? clauses.workshare] {
                            if let Some(Schedule::Chunks(size)) = schedule {
                                operands.push(size);
                            }
                        }
                    }
                    &$($mutable)? it.reductions
                }
                _ => return operands,
            };
            for reduction in reductions {
                match reduction {
                    Reduction::Scalar { target: Target::Memory(address) | Target::Latest(address, _), .. } => {
                        operands.push(address)
                    }
                    Reduction::Array { count, target, .. } => operands.extend([count, target]),
                    Reduction::Custom { by_value: Some(ByValue { original, .. }), .. } => operands.push(original),
                    _ => {}
                }
            }
            operands
        }

        /// Where it may jump.
        pub fn $labels(&$($mutable)? self) -> Vec<&$($mutable)? Label> {
            match &$($mutable)? self.op {
                Op::Jump(label) => vec![label],
                Op::Branch(yes, no) => vec![yes, no],
                Op::Switch { cases, default } => {
                    IntoIterator::into_iter(cases).map(|(_, label)| label).chain([default]).collect()
                }
                _ => Vec::new(),
            }
        }
    };
}

impl Stmt {
    pub fn new(results: Vec<Var>, op: Op, args: Vec<Operand>, location: Location) -> Stmt {
        Stmt { results, op, args, location }
    }

    accessors!(; blocks, operands, reductions, targets);
    accessors!(mut; blocks_mut, operands_mut, reductions_mut, targets_mut);

    pub fn is_construct(&self) -> bool {
        matches!(self.op, Op::Teams(_) | Op::Parallel(_) | Op::Loop(_))
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        if let Op::Loop(it) = &self.op { Some(it) } else { None }
    }

    /// Whether the next statement can follow it without a jump.
    pub fn falls_through(&self) -> bool {
        !matches!(self.op, Op::Jump(_) | Op::Branch(..) | Op::Switch { .. } | Op::Return | Op::Unreachable | Op::Trap)
    }

    pub fn shared(&self) -> &[Local] {
        match &self.op {
            Op::Teams(it) => &it.shared,
            Op::Parallel(it) => &it.shared,
            _ => &[],
        }
    }

    /// The variables that a construct sets for the code inside it.
    pub fn bound_vars(&self) -> Vec<Var> {
        let mut vars = Vec::new();
        if let Op::Loop(it) = &self.op {
            vars.extend(it.axes.iter().map(|axis| axis.var).chain(it.iteration));
        }
        for reduction in self.reductions() {
            match reduction {
                Reduction::Scalar { private, .. } | Reduction::Array { private, .. } => vars.push(*private),
                Reduction::Custom { by_value, .. } => vars.extend(by_value.iter().flat_map(|it| [it.into, it.from])),
            }
        }
        vars
    }

    /// The variables that a construct's reductions read and write as it ends.
    pub fn target_vars(&self) -> Vec<Var> {
        let target = |reduction: &Reduction| match reduction {
            Reduction::Scalar { target: Target::Var(var), .. } => Some(*var),
            _ => None,
        };
        self.reductions().iter().filter_map(target).collect()
    }
}

/// Visits every statement, a construct before what it holds.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks() {
            walk(inner, visit);
        }
    }
}

pub fn any_stmt(block: &[Stmt], mut holds: impl FnMut(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found = found || holds(stmt));
    found
}

pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks_mut() {
            walk_mut(inner, visit);
        }
    }
}

/// Takes `restrict` from the pointers that these statements load.
pub fn withdraw_restrict(block: &mut [Stmt]) {
    walk_mut(block, &mut |stmt| {
        if let Op::Load(access) = &mut stmt.op {
            access.restrict = false;
        }
    });
}
