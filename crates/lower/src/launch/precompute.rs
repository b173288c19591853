//! Has the host work out what is the same for a whole launch: trip counts, and reciprocals in place of divisions.
//!
//! A thread with one iteration would otherwise spend most of its instructions on these.

use std::collections::{BTreeSet, HashMap};

use heddle_abi::launch::{Access, Argument, Operator, Value};
use heddle_ir::{Builder, Function, Op, Operand, Param, Pure, Stmt, Type, Var};

use crate::host::{Evaluator, HostProgram};

/// A value that takes fewer operations is left to the kernel, where LLVM knows its range.
const FEWEST_OPERATIONS: usize = 5;
const MOST_NEW_ARGUMENTS: usize = 48;
const LOW_HALF: i64 = 0xffff_ffff;

enum Change {
    Receive(Value),
    /// The divisor, as an unsigned number.
    Divide(Value),
}

pub fn run(kernel: &mut Function, arguments: &mut Vec<Argument>, host: &mut HostProgram) {
    let changes = changes(kernel, arguments, host);
    let body = kernel.body.take().unwrap_or_default();
    let most_arguments = arguments.len() + MOST_NEW_ARGUMENTS;
    let mut rewriter = Rewriter { code: Builder::new(kernel), arguments, host, params: HashMap::new() };
    for (stmt, change) in body.into_iter().zip(changes) {
        rewriter.code.location = stmt.location;
        match change.filter(|_| rewriter.arguments.len() < most_arguments) {
            Some(Change::Receive(value)) => {
                let value = rewriter.receive(value, rewriter.code.function.vars[stmt.results[0]].ty);
                rewriter.code.assign(stmt.results[0], value);
            }
            Some(Change::Divide(divisor)) => rewriter.divide(stmt, divisor),
            None => rewriter.code.block.push(stmt),
        }
    }
    kernel.body = Some(rewriter.code.block);
}

fn changes(kernel: &Function, arguments: &[Argument], host: &mut HostProgram) -> Vec<Option<Change>> {
    let body = kernel.body.as_deref().unwrap_or_default();
    let mut evaluator = Evaluator::new(host, kernel, arguments.iter().map(|argument| argument.value));
    evaluator.forget_pointers();
    let values: Vec<_> = body.iter().map(|stmt| evaluator.value((*stmt.results.first()?).into())).collect();
    let (mut operations, mut needed) = (HashMap::<Operand, usize>::new(), BTreeSet::<Operand>::new());
    for (stmt, value) in body.iter().zip(&values) {
        if value.is_some() {
            let inputs = stmt.args.iter().filter_map(|arg| operations.get(arg)).sum::<usize>();
            let own = match stmt.op {
                Op::Pure(Pure::Move | Pure::Convert | Pure::ConvertUnsigned) => 0,
                _ if is_division(stmt) && stmt.args[1].as_var().is_some() => FEWEST_OPERATIONS,
                _ => 1,
            };
            operations.insert(stmt.results[0].into(), (inputs + own).min(FEWEST_OPERATIONS));
        } else {
            needed.extend(&stmt.args);
        }
    }
    let mut change = |stmt: &Stmt, value: Option<Value>| {
        let result = Operand::Var(*stmt.results.first()?);
        if let Some(value) = value {
            let is_worthwhile = needed.contains(&result) && operations[&result] >= FEWEST_OPERATIONS;
            return (is_worthwhile && evaluator.host.known(value).is_none()).then_some(Change::Receive(value));
        }
        let ty = kernel.type_of(result);
        let divisor =
            (is_division(stmt) && matches!(ty, Type::I32 | Type::I64)).then(|| evaluator.value(stmt.args[1]))??;
        let host = &mut *evaluator.host;
        let magnitude = match stmt.op {
            _ if host.known(divisor).is_some() => return None,
            _ if ty == Type::I64 => divisor,
            Op::Pure(Pure::Div | Pure::Rem) => host.magnitude(divisor),
            _ => host.binary(Operator::And, divisor, LOW_HALF),
        };
        Some(Change::Divide(magnitude))
    };
    body.iter().zip(values).map(|(stmt, value)| change(stmt, value)).collect()
}

fn is_division(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Pure(Pure::Div | Pure::Rem | Pure::DivUnsigned | Pure::RemUnsigned))
}

struct Rewriter<'a> {
    code: Builder<'a>,
    arguments: &'a mut Vec<Argument>,
    host: &'a mut HostProgram,
    params: HashMap<Value, Var>,
}

impl Rewriter<'_> {
    fn receive(&mut self, value: Value, ty: Type) -> Operand {
        let param = *self.params.entry(value).or_insert_with(|| {
            let var = self.code.function.new_var(Type::I64);
            self.code.function.params.push(Param { var, restrict: false });
            self.arguments.push(Argument { value, access: Access::Any });
            var
        });
        self.code.convert(param.into(), ty, false)
    }

    fn divide(&mut self, stmt: Stmt, divisor: Value) {
        let (&[n, d], result) = (&stmt.args[..], stmt.results[0]) else { unreachable!("a division has two operands") };
        let is_signed = matches!(stmt.op, Op::Pure(Pure::Div | Pure::Rem));
        let is_remainder = matches!(stmt.op, Op::Pure(Pure::Rem | Pure::RemUnsigned));
        let finish = |code: &mut Builder, quotient: Operand| {
            let whole = code.binary(Pure::Mul, quotient, d);
            let remainder = code.binary(Pure::Sub, n, whole);
            code.assign(result, if is_remainder { remainder } else { quotient });
        };
        if self.code.function.type_of(n) == Type::I32 {
            let negated = self.code.binary(Pure::Sub, Operand::i32(0), n);
            let magnitude = if is_signed { self.code.binary(Pure::MinUnsigned, n, negated) } else { n };
            let quotient = self.quotient(magnitude, divisor);
            let code = &mut self.code;
            let mut quotient = code.convert(quotient, Type::I32, false);
            if is_signed {
                let signs = code.binary(Pure::Xor, n, d);
                let is_negative = code.binary(Pure::Lt, signs, Operand::i32(0));
                let negated = code.binary(Pure::Sub, Operand::i32(0), quotient);
                quotient = code.select(is_negative, negated, quotient);
            }
            return finish(code, quotient);
        }
        let is_positive = self.host.less(0, divisor);
        let limit = self.host.select(is_positive, LOW_HALF, 0);
        let limit = self.receive(limit, Type::I64);
        let (general, done) = (self.code.new_label(), self.code.new_label());
        let is_small = self.code.binary(Pure::LtUnsigned, n, limit);
        self.code.jump_unless(is_small, general);
        let narrow = self.code.convert(n, Type::I32, false);
        let quotient = self.quotient(narrow, divisor);
        finish(&mut self.code, quotient);
        self.code.jump(done);
        self.code.place(general);
        self.code.block.push(stmt);
        self.code.place(done);
    }

    /// `(n + 1) * floor((2⁶⁴ - 1) / d) >> 64` falls short of `(n + 1) / d`, but for a 32-bit `n` by no more than `1 / d`.
    fn quotient(&mut self, n: Operand, divisor: Value) -> Operand {
        let reciprocal = self.host.binary(Operator::DivideUnsigned, -1, divisor);
        let reciprocal = self.receive(reciprocal, Type::I64);
        let (code, half) = (&mut self.code, Operand::i64(32));
        let n = code.convert(n, Type::I64, false);
        let parts = [
            code.binary(Pure::And, reciprocal, Operand::i64(LOW_HALF)),
            code.binary(Pure::ShrUnsigned, reciprocal, half),
        ];
        parts.into_iter().fold(Operand::i64(0), |carry, part| {
            let (product, rest) = (code.binary(Pure::Mul, n, part), code.binary(Pure::Add, part, carry));
            let sum = code.binary(Pure::Add, product, rest);
            code.binary(Pure::ShrUnsigned, sum, half)
        })
    }
}
