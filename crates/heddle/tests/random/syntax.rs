//! How C and Fortran spell things. Expressions are 64-bit integers, and arrays count from 0.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
}
use Language::{C, Fortran};

/// Numbers are bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Signed(u32),
    Unsigned(u32),
    Real(u32),
    Complex,
    Logical,
}
use Type::*;

pub const LONG: Type = Signed(64);

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// Empty for a scalar. The last subscript varies fastest.
    pub extents: Vec<u64>,
}

pub fn indented(lines: &str) -> String {
    lines.lines().map(|line| format!("  {line}\n")).collect()
}

impl Language {
    pub fn pick<T>(self, c: T, fortran: T) -> T {
        if self == C { c } else { fortran }
    }

    pub fn integers(self) -> Vec<Type> {
        let (signed, unsigned) = ([8, 16, 32, 32, 64].map(Signed), [8, 16, 32, 64].map(Unsigned));
        self.pick([&signed[..], &unsigned].concat(), signed.to_vec())
    }

    pub fn type_name(self, ty: Type) -> String {
        match (self, ty) {
            (C, Signed(bits)) => format!("int{bits}_t"),
            (C, Unsigned(bits)) => format!("uint{bits}_t"),
            (C, Real(32)) => "float".into(),
            (C, Real(_)) => "double".into(),
            (C, Complex) => "_Complex double".into(),
            (C, Logical) => "_Bool".into(),
            (Fortran, Signed(bits) | Unsigned(bits)) => format!("integer({})", bits / 8),
            (Fortran, Real(bits)) => format!("real({})", bits / 8),
            (Fortran, Complex) => "complex(8)".into(),
            (Fortran, Logical) => "logical".into(),
        }
    }

    pub fn declare(self, Variable { name, ty, extents }: &Variable) -> String {
        let ty = self.type_name(*ty);
        let shape = self
            .element(name, &Vec::from_iter(extents.iter().map(|n| self.pick(n.to_string(), format!("0:{}", n - 1)))));
        self.pick(format!("{ty} {shape};\n"), format!("{ty} :: {shape}\n"))
    }

    pub fn element(self, array: &str, subscripts: &[String]) -> String {
        match self {
            _ if subscripts.is_empty() => array.into(),
            C => format!("{array}[{}]", subscripts.join("][")),
            Fortran => format!("{array}({})", Vec::from_iter(subscripts.iter().rev().map(String::as_str)).join(", ")),
        }
    }

    pub fn literal(self, ty: Type, value: i128) -> String {
        match (self, ty) {
            (C, Unsigned(32 | 64)) => format!("{value}u"),
            (Fortran, Signed(bits)) if bits != 32 => format!("({value}_{})", bits / 8),
            _ if value < 0 => format!("({value})"),
            _ => value.to_string(),
        }
    }

    pub fn long(self, value: impl Display) -> String {
        self.pick(format!("(long)({value})"), format!("int({value}, 8)"))
    }

    /// Of a value that is not negative.
    pub fn remainder(self, value: impl Display, divisor: u64) -> String {
        self.pick(format!("(({value}) % {divisor})"), format!("mod({value}, {divisor}_8)"))
    }

    pub fn convert(self, ty: Type, value: &str) -> String {
        match (self, ty) {
            (C, Complex) => format!("(({value}) * (1.0 + 2.0i))"),
            (C, Logical) => format!("(({value}) != 0)"),
            (C, _) => format!("({})({value})", self.type_name(ty)),
            (Fortran, Signed(bits) | Unsigned(bits)) => format!("int({value}, {})", bits / 8),
            (Fortran, Real(bits)) => format!("real({value}, {})", bits / 8),
            (Fortran, Complex) => format!("(({value}) * (1d0, 2d0))"),
            (Fortran, Logical) => format!("({value} /= 0)"),
        }
    }

    /// A number from 0 to 1008 that depends on all of a value, which is whole.
    pub fn digest(self, ty: Type, value: &str) -> String {
        match (self, ty) {
            (C, Complex) => self.digest(Real(64), &format!("(__real__ {value} + 3 * __imag__ {value})")),
            (C, Real(_)) => self.digest(LONG, &self.long(value)),
            (C, _) => format!("(long)((uint64_t){value} % 1009)"),
            (Fortran, Complex) => self.digest(Real(64), &format!("real({value}) + 3 * aimag({value})")),
            (Fortran, Logical) => format!("merge(1_8, 0_8, {value})"),
            (Fortran, _) => format!("modulo(int({value}, 8), 1009_8)"),
        }
    }

    pub fn statement(self, text: impl Display) -> String {
        format!("{text}{}\n", self.pick(";", ""))
    }

    pub fn assign(self, place: &str, value: impl Display) -> String {
        self.statement(format_args!("{place} = {value}"))
    }

    pub fn when(self, condition: &str, body: &str) -> String {
        let body = indented(body);
        self.pick(format!("if ({condition}) {{\n{body}}}\n"), format!("if ({condition}) then\n{body}end if\n"))
    }

    pub fn repeat(self, header: &str, body: &str) -> String {
        let body = indented(body);
        self.pick(format!("for ({header}) {{\n{body}}}\n"), format!("do {header}\n{body}end do\n"))
    }

    /// The header of a loop from 0.
    pub fn counting(self, index: &str, count: impl Display) -> String {
        self.pick(format!("{index} = 0; {index} < {count}; {index}++"), format!("{index} = 0, {count} - 1"))
    }

    pub fn directive(self, text: &str) -> String {
        format!("{}{}\n", self.pick("#pragma ", "!$"), text.trim_end())
    }

    /// `name` starts with `omp` or `acc`.
    pub fn construct(self, name: &str, clauses: &str, body: &str) -> String {
        let (start, body) = (self.directive(&format!("{name}{clauses}")), indented(body));
        self.pick(format!("{start}{{\n{body}}}\n"), format!("{start}{body}!${} end{}\n", &name[..3], &name[3..]))
    }

    /// It takes the integers `x` and `y`, and gives `answer`.
    pub fn function(self, name: &str, directive: &str, declarations: &str, body: &str) -> String {
        let (declarations, body, directive) = (indented(declarations), indented(body), self.directive(directive));
        match self {
            C if directive.contains("omp") => {
                format!("long {name}(long x, long y) {{\n  long answer;\n{declarations}{body}  return answer;\n}}\n")
            }
            C => format!(
                "{directive}long {name}(long x, long y) {{\n  long answer;\n{declarations}{body}  return answer;\n}}\n"
            ),
            Fortran => format!(
                "function {name}(x, y) result(answer)\n  {directive}  integer(8), value :: x, y\n  integer(8) :: answer\n{declarations}{body}end function\n"
            ),
        }
    }

    pub fn procedure(self, name: &str, declarations: &str, body: &str) -> String {
        let inside = indented(&format!("{declarations}{body}"));
        self.pick(format!("void {name}(void) {{\n{inside}}}\n"), format!("subroutine {name}\n{inside}end subroutine\n"))
    }

    pub fn print(self, label: &str, value: &str) -> String {
        self.pick(
            format!("printf(\"{label} %ld\\n\", {value});\n"),
            format!("print '(a, 1x, i0)', '{label}', {value}\n"),
        )
    }

    /// `zero` keeps the compiler from knowing a value.
    pub fn program(self, definitions: &str, procedures: &[String]) -> String {
        let calls: String =
            procedures.iter().map(|name| self.pick(format!("  {name}();\n"), format!("  call {name}\n"))).collect();
        self.pick(
            format!("#include <stdint.h>\n#include <stdio.h>\nvolatile int zero;\n{definitions}int main(void) {{\n{calls}}}\n"),
            format!(
                "module cases\nimplicit none\ninteger, volatile :: zero = 0\ncontains\n{definitions}end module\nprogram main\n  use cases\n{calls}end program\n"
            ),
        )
    }
}
