//! Loop headers: every index type, direction and comparison, also near the ends of the type's range.

use crate::case::Case;
use crate::syntax::{Language, Type, Variable};

pub struct Axis {
    pub index: Variable,
    pub header: String,
    /// The number of the iteration, from 0.
    pub ordinal: String,
    /// There are at most this many iterations.
    pub count: u64,
}

impl Axis {
    /// From 0 to below `end`, which is at most `count`.
    pub fn up_to(case: &mut Case, end: &str, count: u64) -> Axis {
        let index = case.undeclared("i", Type::Signed(32), &[]);
        Axis {
            header: case.language.counting(&index.name, end),
            ordinal: case.language.long(&index.name),
            index,
            count,
        }
    }

    /// With exactly `count` iterations. With `inputs`, the bounds may be unknown to the compiler.
    pub fn random(case: &mut Case, count: u64, inputs: bool) -> Axis {
        let language = case.language;
        let stride: i128 = case.choose(&[1, 1, 1, 2, 3, 7]);
        let span = stride * (count as i128 + 2);
        let roomy = |ty: &Type| range(*ty).1 > 2 * span + 8;
        let types = Vec::from_iter(language.integers().into_iter().chain([Type::Signed(32); 3]).filter(roomy));
        let ty = case.choose(&types);
        let (least, most) = range(ty);
        let lowest = case.choose(&[0, 0, 1, -5, least, most - span, most / 2 - span / 2]).max(least) + stride;
        let upward = !case.one_in(3);
        let (first, sign) = if upward { (lowest, 1) } else { (lowest + stride * count as i128, -1) };
        let beyond = first + sign * stride * count as i128;
        let exclusive = beyond - sign * if count > 0 { case.rng.i128(0..stride) } else { 0 };

        let index = case.undeclared("i", ty, &[]);
        let i = &index.name;
        let bound = |case: &mut Case, value| {
            if inputs && case.one_in(2) { case.input(ty, value) } else { language.literal(ty, value) }
        };
        let (start, comparison) = (bound(case, first), case.rng.u32(..3));
        let header = if language == Language::Fortran {
            format!("{i} = {start}, {}, {}", bound(case, exclusive - sign), bound(case, sign * stride))
        } else {
            let (less, plus) = if upward { ('<', '+') } else { ('>', '-') };
            match comparison {
                0 => format!(
                    "{i} = {start}; {i} {less}= {}; {i} {plus}= {}",
                    bound(case, exclusive - sign),
                    bound(case, stride)
                ),
                _ if stride == 1 => format!("{i} = {start}; {i} {less} {}; {i}{plus}{plus}", bound(case, exclusive)),
                _ => {
                    format!("{i} = {start}; {i} {less} {}; {i} {plus}= {}", bound(case, exclusive), bound(case, stride))
                }
            }
        };
        let distance = if upward { format!("{i} - {start}") } else { format!("{start} - {i}") };
        Axis { ordinal: format!("({} / {stride})", language.long(distance)), index, header, count }
    }
}

/// Without the least signed value, which has no literal.
fn range(ty: Type) -> (i128, i128) {
    match ty {
        Type::Signed(bits) => (1 - (1 << (bits - 1)), (1 << (bits - 1)) - 1),
        Type::Unsigned(bits) => (0, (1 << bits) - 1),
        _ => unreachable!("indices are integers"),
    }
}
