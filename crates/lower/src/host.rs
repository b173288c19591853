//! Writes the steps that the host evaluates before a launch.

use std::collections::HashMap;

use heddle_abi::launch::{Operator, Query, Step, Value, extend};
use heddle_analysis::definitions::{Definitions, MAX_DEPTH};
use heddle_ir::{Function, Op, Operand, Pure, Stmt, Type, Var};

#[derive(Default)]
pub struct HostProgram {
    steps: Vec<Step>,
    numbers: HashMap<Step, Value>,
}

pub trait Input: Copy {
    fn value(self, host: &mut HostProgram) -> Value;
}

impl Input for Value {
    fn value(self, _: &mut HostProgram) -> Value {
        self
    }
}

impl Input for i64 {
    fn value(self, host: &mut HostProgram) -> Value {
        host.constant(self)
    }
}

impl Input for Query {
    fn value(self, host: &mut HostProgram) -> Value {
        host.query(self)
    }
}

impl HostProgram {
    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    pub fn step(&mut self, step: Step) -> Value {
        *self.numbers.entry(step).or_insert_with(|| {
            self.steps.push(step);
            Value(self.steps.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, value: i64) -> Value {
        self.step(Step::Constant(value))
    }

    pub fn known(&self, value: Value) -> Option<i64> {
        if let Step::Constant(value) = self.steps[value.0 as usize] { Some(value) } else { None }
    }

    pub fn query(&mut self, query: Query) -> Value {
        self.step(Step::Query(query))
    }

    pub fn binary(&mut self, operator: Operator, a: impl Input, b: impl Input) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        match (operator, self.known(a), self.known(b)) {
            (_, Some(a), Some(b)) => self.constant(operator.apply(a, b)),
            (Operator::Add | Operator::Subtract, _, Some(0)) | (Operator::Multiply | Operator::Divide, _, Some(1)) => a,
            (Operator::Multiply, Some(1), _) => b,
            (Operator::And, Some(0), _) | (Operator::And, _, Some(0)) => self.constant(0),
            _ => self.step(Step::Binary(operator, a, b)),
        }
    }

    pub fn select(&mut self, condition: impl Input, yes: impl Input, no: impl Input) -> Value {
        let (condition, yes, no) = (condition.value(self), yes.value(self), no.value(self));
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.step(Step::Select(condition, yes, no)),
        }
    }

    pub fn min(&mut self, a: impl Input, b: impl Input) -> Value {
        self.binary(Operator::Min, a, b)
    }

    pub fn max(&mut self, a: impl Input, b: impl Input) -> Value {
        self.binary(Operator::Max, a, b)
    }

    pub fn magnitude(&mut self, value: Value) -> Value {
        let negated = self.binary(Operator::Subtract, 0, value);
        self.max(value, negated)
    }

    pub fn times(&mut self, a: impl Input, b: impl Input) -> Value {
        self.binary(Operator::Multiply, a, b)
    }

    pub fn less(&mut self, a: impl Input, b: impl Input) -> Value {
        self.binary(Operator::Less, a, b)
    }

    fn is_slot(&self, value: Value) -> bool {
        matches!(self.steps[value.0 as usize], Step::Slot(_))
    }

    /// `asked` if it is positive.
    pub fn or_else(&mut self, asked: impl Input, default: impl Input) -> Value {
        let is_given = self.less(0, asked);
        self.select(is_given, asked, default)
    }

    pub fn divide_up(&mut self, length: impl Input, size: impl Input) -> Value {
        let slack = self.binary(Operator::Subtract, size, 1);
        let padded = self.binary(Operator::Add, length, slack);
        self.binary(Operator::Divide, padded, size)
    }

    pub fn round_up(&mut self, length: impl Input, size: i64) -> Value {
        let pieces = self.divide_up(length, size);
        self.times(pieces, size)
    }

    fn extended(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let (bits, signed) = (ty.bits() as u8, signed && ty != Type::Bool);
        match self.known(value) {
            _ if bits == 64 => value,
            Some(value) => self.constant(extend(value, bits, signed)),
            None => self.step(Step::Extend { value, bits, signed }),
        }
    }
}

/// Finds host values for a function's operands. They are extended with their sign, but a `bool` is 0 or 1.
pub struct Evaluator<'a> {
    pub host: &'a mut HostProgram,
    function: &'a Function,
    definitions: Definitions,
    known: HashMap<Operand, Option<Value>>,
    ignores_pointers: bool,
}

impl<'a> Evaluator<'a> {
    /// `params` has a value for each of the function's.
    pub fn new(host: &'a mut HostProgram, function: &'a Function, params: impl Iterator<Item = Value>) -> Self {
        let definitions = Definitions::of(function);
        let params = function.params.iter().zip(params).filter(|(param, _)| definitions.is_never_assigned(param.var));
        let known = params.map(|(param, value)| (param.var.into(), Some(value))).collect();
        Evaluator { host, function, definitions, known, ignores_pointers: false }
    }

    /// The runtime must see every address of mapped data as it is, so what reaches a kernel cannot depend on one.
    pub fn forget_pointers(&mut self) {
        self.ignores_pointers = true;
    }

    /// From now on the variable counts as having this value.
    pub fn suppose(&mut self, var: Var, value: Operand) {
        let value = self.value(value);
        self.known.insert(var.into(), value);
    }

    /// For estimates only: from now on an integer that is loaded through a slot counts as what it is at the launch.
    pub fn suppose_loads(&mut self) {
        heddle_ir::walk(self.function.stmts(), &mut |stmt| {
            let (Op::Load(_), &[result]) = (&stmt.op, &stmt.results[..]) else { return };
            let (ty, (base, offset)) = (self.function.vars[result].ty, self.definitions.split(stmt.args[0]));
            if let (Some(&Some(address)), Ok(offset)) = (self.known.get(&base), u32::try_from(offset))
                && matches!(ty, Type::I32 | Type::I64)
                && self.host.is_slot(address)
            {
                let load = self.host.step(Step::Load { address, offset, bytes: ty.bytes() as u8 });
                self.known.insert(result.into(), Some(self.host.extended(load, ty, true)));
            }
        });
    }

    pub fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    pub fn bytes_of(&self, operand: Operand) -> u64 {
        self.function.type_of(operand).bytes()
    }

    pub fn value(&mut self, operand: Operand) -> Option<Value> {
        self.follow(operand, MAX_DEPTH)
    }

    fn follow(&mut self, operand: Operand, depth: usize) -> Option<Value> {
        let ty = self.function.type_of(operand);
        if ty.is_float() || ty == Type::I128 || depth == 0 || (ty == Type::Ptr && self.ignores_pointers) {
            return None;
        }
        if let Operand::Const(_, bits) = operand {
            let bits = self.host.constant(bits as i64);
            return Some(self.host.extended(bits, ty, true));
        }
        if let Some(value) = self.known.get(&operand) {
            return *value;
        }
        self.known.insert(operand, None);
        let stmt = self.definitions.single(operand).filter(|stmt| matches!(stmt.op, Op::Pure(_)))?.clone();
        let inputs: Vec<_> = stmt.args.iter().map(|arg| self.follow(*arg, depth - 1)).collect::<Option<_>>()?;
        let value = self.apply(&stmt, inputs)?;
        let value = self.host.extended(value, ty, true);
        self.known.insert(operand, Some(value));
        Some(value)
    }

    fn apply(&mut self, stmt: &Stmt, mut inputs: Vec<Value>) -> Option<Value> {
        use Pure::*;
        let (Op::Pure(op), host) = (&stmt.op, &mut *self.host) else { return None };
        if matches!(op, DivUnsigned | RemUnsigned | ShrUnsigned | ConvertUnsigned) {
            let ty = self.function.type_of(stmt.args[0]);
            inputs.iter_mut().for_each(|input| *input = host.extended(*input, ty, false));
        }
        let (a, b) = (inputs[0], inputs[inputs.len() - 1]);
        let operator = match op {
            Move | Convert | ConvertUnsigned | Bitcast => return Some(a),
            Select => return Some(host.select(a, inputs[1], b)),
            Neg => return Some(host.binary(Operator::Subtract, 0, a)),
            Not => return Some(host.binary(Operator::Xor, a, -1)),
            Abs => return Some(host.magnitude(a)),
            Ne | Le | LeUnsigned => {
                let opposite = match op {
                    Ne => Operator::Equal,
                    Le => Operator::Less,
                    _ => Operator::LessUnsigned,
                };
                let opposite = host.binary(opposite, b, a);
                return Some(host.binary(Operator::Xor, opposite, 1));
            }
            MaxUnsigned => {
                let is_less = host.binary(Operator::LessUnsigned, a, b);
                return Some(host.select(is_less, b, a));
            }
            Rem | RemUnsigned => {
                let quotient = host.binary(if *op == Rem { Operator::Divide } else { Operator::DivideUnsigned }, a, b);
                let whole = host.times(quotient, b);
                return Some(host.binary(Operator::Subtract, a, whole));
            }
            Add | AddExact | Offset => Operator::Add,
            Sub | SubExact => Operator::Subtract,
            Mul | MulExact => Operator::Multiply,
            Div => Operator::Divide,
            DivUnsigned => Operator::DivideUnsigned,
            Min => Operator::Min,
            Max => Operator::Max,
            And => Operator::And,
            Or => Operator::Or,
            Xor => Operator::Xor,
            Shl => Operator::ShiftLeft,
            Shr => Operator::ShiftRight,
            ShrUnsigned => Operator::ShiftRightUnsigned,
            Eq => Operator::Equal,
            Lt => Operator::Less,
            LtUnsigned => Operator::LessUnsigned,
            _ => return None,
        };
        Some(host.binary(operator, a, b))
    }
}
