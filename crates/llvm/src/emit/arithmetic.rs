//! Writes the pure operations.

use std::cmp::Ordering;

use heddle_ir::{Math, Pure, Type};

use super::function::FunctionWriter;
use super::listed;
use super::value::{Value, integer_like, type_name};

impl FunctionWriter<'_, '_> {
    pub fn pure(&mut self, op: Pure, args: &[Value], result: Type) -> Value {
        match op {
            Pure::Move => args[0].clone(),
            Pure::Select => self.compute(result, format_args!("select {}", listed(args))),
            Pure::Offset => self.compute(result, format_args!("getelementptr i8, {}", listed(args))),
            Pure::Convert | Pure::ConvertUnsigned => self.convert(&args[0], result, op == Pure::Convert),
            Pure::Bitcast => self.reinterpret(&args[0], result),
            Pure::FastSin => self.pure_ptx(result, "sin.approx.ftz.f32", &args[0]),
            Pure::FastCos => self.pure_ptx(result, "cos.approx.ftz.f32", &args[0]),
            Pure::FastExp2 => self.pure_ptx(result, "ex2.approx.ftz.f32", &args[0]),
            Pure::FastLog2 => self.pure_ptx(result, "lg2.approx.ftz.f32", &args[0]),
            Pure::FromHalf => self.pure_ptx(result, "cvt.f32.f16", &args[0]),
            Pure::ToHalf => self.pure_ptx(result, &format!("cvt.rn.f16.{}", args[0].ty), &args[0]),
            _ if op.is_comparison() => self.compare(op, &args[0], &args[1]),
            _ if result.is_float() => self.float_operation(op, args),
            _ if result == Type::Ptr => {
                let integers: Vec<Value> = args.iter().map(|arg| self.as_integer(arg)).collect();
                let value = self.integer_operation(op, &integers);
                self.reinterpret(&value, result)
            }
            _ => self.integer_operation(op, args),
        }
    }

    pub fn binary(&mut self, instruction: &str, a: &Value, b: &Value) -> Value {
        self.compute(a.ty, format_args!("{instruction} {a}, {}", b.text))
    }

    /// An intrinsic that is named for its first argument's type, and gives that type.
    fn overloaded(&mut self, name: &str, args: &[Value]) -> Value {
        self.intrinsic(args[0].ty, &format!("{name}.{}", type_name_in_intrinsics(args[0].ty)), args)
    }

    /// A function of `wide.ll`.
    fn wide(&mut self, result: Type, name: &str, args: &[Value]) -> Value {
        self.shared.needs_wide_arithmetic = true;
        self.compute(result, format_args!("call {} @\"$${name}\"({})", type_name(result), listed(args)))
    }

    fn integer_operation(&mut self, op: Pure, args: &[Value]) -> Value {
        let a = &args[0];
        let defined_for_all = [a.clone(), Value::constant(Type::Bool, 0)];
        let signed = a.ty != Type::Bool;
        let instruction = match op {
            Pure::Add => "add",
            Pure::Sub => "sub",
            Pure::Mul => "mul",
            Pure::AddExact => "add nsw",
            Pure::SubExact => "sub nsw",
            Pure::MulExact => "mul nsw",
            Pure::Div => "sdiv",
            Pure::Rem => "srem",
            Pure::DivUnsigned => "udiv",
            Pure::RemUnsigned => "urem",
            Pure::And => "and",
            Pure::Or => "or",
            Pure::Xor => "xor",
            Pure::Shl => "shl",
            Pure::Shr => "ashr",
            Pure::ShrUnsigned => "lshr",
            Pure::Neg => return self.binary("sub", &Value::int(a.ty, 0), a),
            Pure::Not => return self.binary("xor", a, &Value::int(a.ty, -1)),
            Pure::Min if signed => return self.overloaded("smin", args),
            Pure::Max if signed => return self.overloaded("smax", args),
            Pure::Min | Pure::MinUnsigned => return self.overloaded("umin", args),
            Pure::Max | Pure::MaxUnsigned => return self.overloaded("umax", args),
            Pure::Abs => return self.overloaded("abs", &defined_for_all),
            Pure::LeadingZeros => return self.overloaded("ctlz", &defined_for_all),
            Pure::TrailingZeros => return self.overloaded("cttz", &defined_for_all),
            Pure::CountOnes => return self.overloaded("ctpop", args),
            Pure::SwapBytes if a.ty.bytes() == 1 => return a.clone(),
            Pure::SwapBytes => return self.overloaded("bswap", args),
            _ => unreachable!("{op} takes no integers"),
        };
        if a.ty == Type::I128 && matches!(op, Pure::Div | Pure::Rem | Pure::DivUnsigned | Pure::RemUnsigned) {
            return self.wide(a.ty, instruction, args);
        }
        self.binary(instruction, a, &args[1])
    }

    /// Fast math does not assume finite values, which would gain nothing here. Nor does it have `afn`, with which
    /// LLVM gives square roots of doubles less than a float's precision.
    fn float_flags(&self) -> &'static str {
        match self.function.math {
            Math::Strict => "",
            Math::Contract => " contract",
            Math::Fast => " contract reassoc nsz arcp",
        }
    }

    fn float_operation(&mut self, op: Pure, args: &[Value]) -> Value {
        let (a, flags) = (&args[0], self.float_flags());
        let approximate = self.function.math == Math::Fast && a.ty == Type::F32;
        let instruction = match op {
            Pure::Add => "fadd",
            Pure::Sub => "fsub",
            Pure::Mul => "fmul",
            Pure::Div if approximate && !args[1].is_constant() => return self.approximate_quotient(a, &args[1]),
            Pure::Div => "fdiv",
            Pure::Neg => return self.compute(a.ty, format_args!("fneg{flags} {a}")),
            Pure::Sqrt if approximate => {
                let root = self.intrinsic(a.ty, "nvvm.sqrt.approx.ftz.f", args);
                self.radicands.insert(root.clone(), a.clone());
                return root;
            }
            _ => return self.overloaded(float_intrinsic(op), args),
        };
        self.binary(&format!("{instruction}{flags}"), a, &args[1])
    }

    fn approximate_quotient(&mut self, dividend: &Value, divisor: &Value) -> Value {
        let Some(radicand) = self.radicands.get(divisor).cloned() else {
            return self.intrinsic(Type::F32, "nvvm.div.approx.ftz.f", &[dividend.clone(), divisor.clone()]);
        };
        let reciprocal = self.intrinsic(Type::F32, "nvvm.rsqrt.approx.ftz.f", &[radicand]);
        self.float_operation(Pure::Mul, &[dividend.clone(), reciprocal])
    }

    pub fn compare(&mut self, op: Pure, a: &Value, b: &Value) -> Value {
        let signed = a.ty != Type::Bool;
        let instruction = match (op, a.ty.is_float()) {
            (Pure::Eq, true) => "fcmp oeq",
            (Pure::Ne, true) => "fcmp une",
            (Pure::Lt | Pure::LtUnsigned, true) => "fcmp olt",
            (Pure::Le | Pure::LeUnsigned, true) => "fcmp ole",
            (_, true) => "fcmp uno",
            (Pure::Eq, _) => "icmp eq",
            (Pure::Ne, _) => "icmp ne",
            (Pure::Lt, _) if signed => "icmp slt",
            (Pure::Le, _) if signed => "icmp sle",
            (Pure::Lt | Pure::LtUnsigned, _) => "icmp ult",
            (Pure::Le | Pure::LeUnsigned, _) => "icmp ule",
            _ => return Value::constant(Type::Bool, 0),
        };
        self.compute(Type::Bool, format_args!("{instruction} {a}, {}", b.text))
    }

    fn cast(&mut self, instruction: &str, value: &Value, to: Type) -> Value {
        self.compute(to, format_args!("{instruction} {value} to {}", type_name(to)))
    }

    pub fn as_integer(&mut self, value: &Value) -> Value {
        self.reinterpret(value, integer_like(value.ty))
    }

    pub fn reinterpret(&mut self, value: &Value, to: Type) -> Value {
        match (value.ty, to) {
            (from, _) if from == to => value.clone(),
            (Type::Ptr, Type::I64) => self.cast("ptrtoint", value, to),
            (Type::I64, Type::Ptr) => self.cast("inttoptr", value, to),
            (Type::Ptr, _) | (_, Type::Ptr) => {
                let bits = self.as_integer(value);
                self.reinterpret(&bits, to)
            }
            _ => self.cast("bitcast", value, to),
        }
    }

    pub fn convert(&mut self, value: &Value, to: Type, signed: bool) -> Value {
        let from = value.ty;
        let signed = signed && from != Type::Bool && to != Type::Bool;
        let by_sign = |with: &'static str, without: &'static str| if signed { with } else { without };
        let instruction = match (from.is_float(), to.is_float(), from.bits().cmp(&to.bits())) {
            _ if from == to => return value.clone(),
            _ if from == Type::Ptr => {
                let bits = self.as_integer(value);
                return self.convert(&bits, to, signed);
            }
            _ if to == Type::Ptr => {
                let bits = self.convert(value, Type::I64, signed);
                return self.reinterpret(&bits, to);
            }
            (true, _, _) if to == Type::I128 => {
                let double = self.convert(value, Type::F64, true);
                return self.wide(to, "from_double", &[double]);
            }
            (_, true, _) if from == Type::I128 => return self.wide_to_float(value, to, signed),
            (true, true, Ordering::Less) => "fpext",
            (true, true, _) => "fptrunc",
            (true, false, _) => by_sign("fptosi", "fptoui"),
            (false, true, _) => by_sign("sitofp", "uitofp"),
            (false, false, Ordering::Less) => by_sign("sext", "zext"),
            (false, false, _) => "trunc",
        };
        self.cast(instruction, value, to)
    }

    /// Converts the leading bits, which round as the whole would, and scales them exactly.
    fn wide_to_float(&mut self, value: &Value, to: Type, signed: bool) -> Value {
        let args = [value.clone(), Value::constant(Type::Bool, signed.into())];
        let (leading, scale) = (self.wide(Type::I64, "leading_bits", &args), self.wide(Type::F64, "scale", &args));
        let (leading, scale) = (self.convert(&leading, to, false), self.convert(&scale, to, true));
        self.binary("fmul", &leading, &scale)
    }
}

fn type_name_in_intrinsics(ty: Type) -> String {
    if ty.is_float() { ty.to_string() } else { type_name(ty).into() }
}

fn float_intrinsic(op: Pure) -> &'static str {
    match op {
        Pure::Min => "minnum",
        Pure::Max => "maxnum",
        Pure::Abs => "fabs",
        Pure::Sqrt => "sqrt",
        Pure::Fma => "fma",
        Pure::CopySign => "copysign",
        Pure::Floor => "floor",
        Pure::Ceil => "ceil",
        Pure::RoundToZero => "trunc",
        Pure::RoundToEven => "rint",
        _ => unreachable!("{op} takes no floats"),
    }
}
