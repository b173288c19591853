//! Variables that many iterations contribute to. Contributions are whole and small, so their order changes nothing.

use crate::case::Case;
use crate::syntax::{Language, Type, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Reduction,
    Atomic,
    Critical,
}

#[derive(Clone, Debug)]
pub struct Accumulator {
    pub variable: Variable,
    /// As in a `reduction` clause.
    pub operator: &'static str,
    pub protection: Protection,
}

pub fn operator_for(case: &mut Case, ty: Type, protection: Protection) -> &'static str {
    let language = case.language;
    let mut operators = match ty {
        Type::Logical => language.pick(vec!["&&", "||"], vec![".and.", ".or.", ".eqv.", ".neqv."]),
        Type::Complex => vec!["+"],
        Type::Real(_) => vec!["+", "+", "*", "min", "max"],
        _ => [
            ["+", "+", "*", "min", "max"].as_slice(),
            language.pick(&["&", "|", "^", "&&", "||"], &["iand", "ior", "ieor"]),
        ]
        .concat(),
    };
    if language == Language::Fortran && matches!(ty, Type::Signed(8 | 16)) {
        operators.retain(|operator| *operator != "+");
    }
    if language == Language::C && protection == Protection::Atomic {
        operators.retain(|operator| operator.len() == 1);
    }
    case.choose(&operators)
}

impl Accumulator {
    /// Not the operator's identity, where the type has room: the first value must count exactly once.
    pub fn first_value(&self, language: Language) -> String {
        let value = match self.operator {
            "&" | "iand" => -2,
            "min" => 90,
            "||" | ".or." => 0,
            "&&" => 1,
            _ => 3,
        };
        language.convert(self.variable.ty, &language.literal(Type::Signed(32), value))
    }

    /// `value` lies between 0 and 1008.
    pub fn contribute(&self, language: Language, place: &str, value: &str) -> String {
        let (operator, ty) = (self.operator, self.variable.ty);
        let modulo = |divisor| language.remainder(value, divisor);
        let is_rare = format!("(1 / (1 + {}))", modulo(293));
        let part = match operator {
            "*" if matches!(ty, Type::Unsigned(_)) => format!("1 + 2 * {}", modulo(50)),
            "*" => format!("1 - 2 * {}", modulo(2)),
            "+" => format!("{} - 2", modulo(7)),
            "min" | "max" => format!("{} - 9", modulo(101)),
            "&" | "iand" => format!("-1 - {is_rare} * {}", modulo(127)),
            "|" | "ior" => format!("{is_rare} * {}", modulo(127)),
            "&&" | ".and." => modulo(293),
            "||" | ".or." => is_rare,
            _ => modulo(if ty == Type::Logical { 2 } else { 127 }),
        };
        let part = language.convert(ty, &part);
        let combined = match (language, operator) {
            (Language::C, "min") => format!("{part} < {place} ? {part} : {place}"),
            (Language::C, "max") => format!("{part} > {place} ? {part} : {place}"),
            (Language::Fortran, "min" | "max" | "iand" | "ior" | "ieor") => format!("{operator}({place}, {part})"),
            _ => format!("{place} {operator} {part}"),
        };
        language.assign(place, combined)
    }
}
