//! The IR as text, for dumps and tests. Printing what was parsed from a print gives the same text.
//!
//! ```text
//! global $table bytes=16 align=8 kind=constant data="01000000" pointer(8, @main, 0)
//! region "main.0" target slot("a" mapped 400) slot("n" value) stage(@main) carry=8 at "a.c":3
//! initializer @setup
//!
//! func @main(%a: ptr restrict, %n: i64) -> i32 math=fast inline=never routine(gang) kernel at "a.c":3:1 {
//!   object &buffer bytes=16 align=4
//!   %sum: f64 = move 0.0
//!   teams at_most=4 thread_limit=64 shared(&buffer) {
//!     loop (%i: i32 = 0 count %n step 2 exact) omp distribute=any simd reduce(add %mine: f64 -> %sum) {
//!       %x: f64 = load %a tbaa=2 invariant at 5:9
//!       %mine = add %mine, %x
//!     } last {
//!       store &buffer, 1:i16
//!     }
//!   }
//!   switch %n, done, 1 -> again
//! again:
//!   %old: i32 = atomic add %a, 1 order=release
//!   branch true, again, done
//! done:
//!   return 0
//! }
//! ```
//!
//! - Operations have their snake-case names. `;` starts a comment.
//! - A variable's first mention gives its type. Temporaries are numbers, and `%x'1` is a second variable named `x`.
//!   Any name may be quoted.
//! - A literal without `:type` has the type that its place implies, else `i32` or `f64`. `0x…` gives its bits.
//! - A loop is `omp` (with `distribute=`, `workshare=`: `any`, `even` or `chunks(n)`; `simd`, `simd=n`, `ordered`),
//!   `acc` or `auto` (with `gang`, `worker`, `vector`), or `seq`. `iteration=%k` numbers its iterations.
//! - A reduction's target is `%var`, `[address]` or `[address, element, count]`; each `reduce(custom)` has a `merge`.
//! - A construct's lists are `start`, `body` (whose name may be left out), `last`, `merge` and `finish`.

mod lex;
mod parse_construct;
mod parse_module;
mod parse_statement;
mod print;
mod print_construct;

pub use lex::ParseError;
pub use parse_module::parse;
pub(crate) use print::statement_text;

use crate::{Function, Op, Operand, Pure, Stmt, Type};

/// The type that a literal has as this argument, if it names none. Other literals have no say.
fn implied_type(function: &Function, stmt: &Stmt, index: usize) -> Option<Type> {
    let type_of = |var| function.vars.get(var).map(|variable| variable.ty);
    match (&stmt.op, index) {
        (Op::Pure(Pure::Offset), 1) | (Op::Copy { .. } | Op::Fill { .. }, 2) | (Op::Allocate, 0) => Some(Type::I64),
        (Op::Fill { .. }, 1) => Some(Type::I8),
        (Op::Pure(Pure::Convert | Pure::ConvertUnsigned | Pure::Bitcast), _) => None,
        (Op::Pure(op), _) if op.is_comparison() => stmt.args.iter().find_map(|arg| arg.as_var()).and_then(type_of),
        (Op::Pure(_) | Op::Atomic(..), _) => stmt.results.first().copied().and_then(type_of),
        (Op::Return, _) => function.results.get(index).copied(),
        _ => None,
    }
}

/// The alignment of a load or store that states none.
fn natural_alignment(function: &Function, stmt: &Stmt) -> u32 {
    let value = stmt.results.first().map(|&var| Operand::Var(var)).or(stmt.args.get(1).copied());
    match value {
        Some(Operand::Var(var)) if !function.vars.is_valid(var) => 1,
        Some(value) => function.type_of(value).bytes() as u32,
        None => 1,
    }
}

fn step_type(variable: Type) -> Type {
    if variable == Type::Ptr { Type::I64 } else { variable }
}

#[cfg(test)]
mod tests {
    use crate::{parse, verify};

    const EVERY_FORM: &str = include_str!("every_form.hir");

    #[test]
    fn every_form_is_printed_as_it_was_written() {
        let module = parse(EVERY_FORM).unwrap();
        verify(&module).unwrap();
        assert_eq!(module.to_string(), EVERY_FORM);
    }

    #[test]
    fn errors_name_their_line() {
        let error = parse("func @f() {\n\n  %x: i32 = add %y, 1\n}").unwrap_err();
        assert_eq!(error.to_string(), "line 3: the first mention of `%y` needs a type");
    }

    #[test]
    fn text_that_is_cut_short_inside_a_function_is_refused() {
        let (start, end) = (EVERY_FORM.rfind('{').unwrap(), EVERY_FORM.rfind('}').unwrap());
        assert!((start + 1..=end).all(|length| parse(&EVERY_FORM[..length]).is_err()));
    }
}
