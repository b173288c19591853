//! Unrolls loops whose step is known only at run time, so that the loads of several iterations are in flight at once.
//!
//! Needs: a lowered module.
//!
//! LLVM and ptxas leave such loops rolled, because they would have to divide for the trip count. Here the loop's test,
//! once passed, goes on to ask whether the limit is still several steps away. If so, that many iterations run untested.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{Builder, Function, Label, Module, Op, Operand, Pure, Stmt, Type, Var};

use heddle_analysis::natural_loops::{NaturalLoop, hardware_indices, natural_loops};

/// Each with the largest body that gets it, in statements.
const COUNTS: [(u32, usize); 2] = [(16, 20), (4, 100)];
/// What a pragma may cause, in statements.
const MOST_COPIED: usize = 4_000;

/// Where the test's branch stands in the loop, after its label and its comparison.
const BRANCH: usize = 2;

/// A loop that starts by testing `counter < limit` or `counter <= limit`, and adds `step` at most once in each trip.
struct Strided<'a> {
    shape: &'a NaturalLoop,
    counter: Var,
    limit: Operand,
    step: Operand,
    /// Where the test goes if it holds, and if not.
    first: Label,
    exit: Label,
}

pub fn run(module: &mut Module) {
    for function in module.functions.values_mut().filter(|function| function.body.is_some()) {
        let body = function.body.take().unwrap_or_default();
        let (loops, dealt) = (natural_loops(&body), hardware_indices(function, &body));
        let mut unrolled = BTreeMap::new();
        let strided = Vec::from_iter(loops.iter().filter_map(|it| Strided::of(function, &body, it)));
        for it in strided.iter().filter(|it| !dealt.contains(&it.counter)) {
            let (test, size) = (it.shape.positions[BRANCH], it.shape.positions.len());
            let mut counts = Vec::from_iter(COUNTS.iter().filter(|(_, most)| size <= *most).map(|(count, _)| *count));
            match module.unroll_counts.get(&body[test].location) {
                Some(0 | 1) => counts.clear(),
                Some(&asked) if counts.iter().all(|&count| count < asked) => {
                    counts.insert(0, asked.min((MOST_COPIED / size) as u32))
                }
                _ => {}
            }
            counts.retain(|&count| count > 1);
            if !counts.is_empty() {
                unrolled.insert(test, it.unroll(function, &body, &counts));
            }
        }
        let rewrite = |(at, stmt): (usize, &Stmt)| unrolled.remove(&at).unwrap_or_else(|| vec![stmt.clone()]);
        function.body = Some(body.iter().enumerate().flat_map(rewrite).collect());
    }
}

impl<'a> Strided<'a> {
    fn of(function: &Function, body: &[Stmt], shape: &'a NaturalLoop) -> Option<Strided<'a>> {
        let stmts = || shape.positions.iter().map(|&at| &body[at]);
        let is_plain = |stmt: &Stmt| match stmt.op {
            Op::Load(access) | Op::Store(access) => !access.volatile,
            Op::Pure(_) | Op::Label(_) | Op::Jump(_) | Op::Branch(..) => true,
            _ => false,
        };
        (shape.is_innermost && stmts().all(is_plain) && stmts().any(|it| matches!(it.op, Op::Load(_)))).then_some(())?;
        let [_, test, branch] = shape.positions.get(..3)?.iter().map(|&at| &body[at]).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (Op::Pure(Pure::Lt | Pure::Le | Pure::LtUnsigned | Pure::LeUnsigned), &Op::Branch(first, exit)) =
            (&test.op, &branch.op)
        else {
            return None;
        };
        let is_inside = |label: Label| stmts().any(|stmt| stmt.op == Op::Label(label));
        (branch.args[0] == test.results[0].into() && is_inside(first) && !is_inside(exit)).then_some(())?;
        // A jump back that does not reach the header would make a cycle that is no natural loop.
        let mut placed = BTreeSet::new();
        for stmt in stmts().skip(1) {
            placed.extend(if let Op::Label(label) = stmt.op { Some(label) } else { None });
            stmt.targets().iter().all(|label| !placed.contains(*label)).then_some(())?;
        }

        let assignments = |value: Operand| {
            Vec::from_iter(stmts().filter(|stmt| value.as_var().is_some_and(|var| stmt.results.contains(&var))))
        };
        let (counter, limit) = (test.args[0], test.args[1]);
        matches!(function.type_of(counter), Type::I32 | Type::I64).then_some(())?;
        let [mut advance] = assignments(counter)[..] else { return None };
        if advance.op == Op::Pure(Pure::Move) {
            // The sum must be this trip's, so it stands just before.
            let at = shape.positions.iter().find(|&&at| std::ptr::eq(&body[at], advance))?;
            advance = Some(&body[at - 1]).filter(|sum| sum.results.first() == advance.args[0].as_var().as_ref())?;
        }
        matches!(advance.op, Op::Pure(Pure::Add | Pure::AddExact)).then_some(())?;
        let step = advance.args[1 - advance.args.iter().position(|&arg| arg == counter)?];
        (step.as_var().is_some() && assignments(step).is_empty() && assignments(limit).is_empty()).then_some(())?;
        Some(Strided { shape, counter: counter.as_var()?, limit, step, first, exit })
    }

    /// The code that stands in place of the test's branch.
    fn unroll(&self, function: &mut Function, body: &[Stmt], counts: &[u32]) -> Vec<Stmt> {
        let (branch, mut code) = (&body[self.shape.positions[BRANCH]], Builder::new(function));
        let ty = code.function.vars[self.counter].ty;
        code.location = branch.location;
        code.jump_unless(branch.args[0], self.exit);
        // As unsigned numbers the distance is exact, and a negative step is larger than any part of it.
        let distance = code.binary(Pure::Sub, self.limit, self.counter);
        for &count in counts {
            let part = code.binary(Pure::DivUnsigned, distance, Operand::int(ty, count.into()));
            let is_far = code.binary(Pure::LtUnsigned, self.step, part);
            code.when(is_far, |code| {
                (0..count).for_each(|_| self.copy_iteration(code, body));
                code.jump(self.shape.header);
            });
        }
        code.jump(self.first);
        code.block
    }

    fn copy_iteration(&self, code: &mut Builder, body: &[Stmt]) {
        let positions = &self.shape.positions[BRANCH + 1..];
        let own =
            positions.iter().filter_map(|&at| if let Op::Label(label) = body[at].op { Some(label) } else { None });
        let labels: BTreeMap<_, _> = own.chain([self.shape.header]).map(|label| (label, code.new_label())).collect();
        let renamed = |label: Label| labels.get(&label).copied().unwrap_or(label);
        code.jump(renamed(self.first));
        for &at in positions {
            let mut stmt = body[at].clone();
            stmt.rename(&mut |var| var, &mut |object| object, &mut |label| renamed(label));
            code.block.push(stmt);
            // The blocks are not in their first order.
            if let (true, Some(&Stmt { op: Op::Label(next), .. })) = (body[at].falls_through(), body.get(at + 1)) {
                code.jump(renamed(next));
            }
        }
        code.place(renamed(self.shape.header));
    }
}
