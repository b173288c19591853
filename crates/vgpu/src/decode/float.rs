//! Floating-point arithmetic. An `.approx` instruction gives the correctly rounded result, or nearly.

use heddle_ptx::Type;
use rustc_apfloat::Float;

use super::{Decoded, Decoder, with_float};
use crate::code::Slot;
use crate::lanes::{Lanewise, lanewise};
use crate::rounding::{self, MODES, NEAREST, Soft, mode};

const FLUSH_SINGLE: &Lanewise = lanewise!(wide |a: u32| if a & 0x7f80_0000 == 0 { a & 1 << 31 } else { a });
const FLUSH_DOUBLE: &Lanewise = lanewise!(rare |a: f64| if a.is_subnormal() { a * 0.0 } else { a });

pub fn addition(ty: Type) -> &'static Lanewise {
    with_float!(ty, T => lanewise!(wide |a: T, b: T| a + b))
}

fn to_nearest(name: &str, ty: Type) -> &'static Lanewise {
    match name {
        "add" => addition(ty),
        "sub" => with_float!(ty, T => lanewise!(wide |a: T, b: T| a - b)),
        "mul" => with_float!(ty, T => lanewise!(wide |a: T, b: T| a * b)),
        "div" => with_float!(ty, T => lanewise!(wide |a: T, b: T| a / b)),
        "rcp" => with_float!(ty, T => lanewise!(wide |a: T| 1.0 / a)),
        "sqrt" => with_float!(ty, T => lanewise!(wide |a: T| a.sqrt())),
        _ => with_float!(ty, T => lanewise!(wide |a: T, b: T, c: T| a.mul_add(b, c))),
    }
}

/// The last source of these is the rounding mode.
fn directed(name: &str, ty: Type) -> &'static Lanewise {
    macro_rules! exactly {
        ($method:ident) => {
            with_float!(ty, T => lanewise!(rare |a: T, b: T, r: u64| T::from_exact(a.exact().$method(b.exact(), mode(r)))))
        };
    }
    match (name, ty.bits) {
        ("add", _) => exactly!(add_r),
        ("sub", _) => exactly!(sub_r),
        ("mul", _) => exactly!(mul_r),
        ("div", _) => exactly!(div_r),
        ("rcp", _) => {
            with_float!(ty, T => lanewise!(rare |a: T, r: u64| T::from_exact(T::exact(1.0).div_r(a.exact(), mode(r)))))
        }
        ("sqrt", 32) => lanewise!(rare |a: f32, r: u64| rounding::to_single(rounding::square_root(a.into(), r), r)),
        ("sqrt", _) => lanewise!(rare |a: f64, r: u64| rounding::square_root(a, r)),
        (_, 32) => lanewise!(rare |a: f32, b: f32, c: f32, r: u64| rounding::fused_single(a, b, c, r)),
        _ => lanewise!(rare |a: f64, b: f64, c: f64, r: u64| {
            f64::from_exact(a.exact().mul_add_r(b.exact(), c.exact(), mode(r)))
        }),
    }
}

/// Functions without a rounding mode, and the number of their sources.
fn unrounded(name: &str, ty: Type) -> Option<(&'static Lanewise, usize)> {
    Some(match (name, ty.bits) {
        ("neg", _) => (with_float!(ty, T => lanewise!(wide |a: T| -a)), 1),
        ("abs", _) => (with_float!(ty, T => lanewise!(wide |a: T| a.abs())), 1),
        ("min", _) => {
            let minimum = with_float!(ty, T => lanewise!(wide |a: T, b: T| {
                if a < b || b.is_nan() || a == b && a.is_sign_negative() { a } else { b }
            }));
            (minimum, 2)
        }
        ("max", _) => {
            let maximum = with_float!(ty, T => lanewise!(wide |a: T, b: T| {
                if a > b || b.is_nan() || a == b && b.is_sign_negative() { a } else { b }
            }));
            (maximum, 2)
        }
        ("copysign", 32) => (lanewise!(wide |sign: u32, a: u32| sign & 1 << 31 | a << 1 >> 1), 2),
        ("copysign", _) => (lanewise!(wide |sign: f64, a: f64| a.copysign(sign)), 2),
        ("rsqrt", _) => (with_float!(ty, T => lanewise!(wide |a: T| 1.0 / a.sqrt())), 1),
        ("ex2", 32) => (lanewise!(rare |a: f32| a.exp2()), 1),
        ("lg2", 32) => (lanewise!(rare |a: f32| a.log2()), 1),
        ("sin", 32) => (lanewise!(rare |a: f32| a.sin()), 1),
        ("cos", 32) => (lanewise!(rare |a: f32| a.cos()), 1),
        ("tanh", 32) => (lanewise!(rare |a: f32| a.tanh()), 1),
        _ => return None,
    })
}

impl Decoder<'_> {
    pub fn float(&mut self, name: &str) -> Decoded {
        let ty = self.modifiers.take_arithmetic_type()?;
        if name == "testp" {
            return self.classify(ty);
        }
        let rounded_sources = match name {
            "rcp" | "sqrt" => Some(1),
            "add" | "sub" | "mul" | "div" => Some(2),
            "fma" | "mad" => Some(3),
            _ => None,
        };
        let round = self.modifiers.take_index(&MODES).map_or(NEAREST, |index| index as u64);
        let (function, count) = match rounded_sources {
            Some(count) => (if round == NEAREST { to_nearest(name, ty) } else { directed(name, ty) }, count),
            None => unrounded(name, ty).ok_or("this instruction is not supported")?,
        };
        self.modifiers.take_any(&["approx", "full"]);
        let flushes = self.modifiers.take("ftz");
        let sources = self.sources(ty, count)?;
        let mut sources: Vec<Slot> = sources.into_iter().map(|source| self.flush(flushes, ty, source)).collect();
        sources.push(self.constant(round));
        let value = self.compute(function, &sources);
        let value = self.flush(flushes, ty, value);
        let value = self.saturate(ty, value);
        self.finish(value)
    }

    /// `.ftz`: a subnormal number becomes a zero of its sign.
    pub fn flush(&mut self, flushes: bool, ty: Type, value: Slot) -> Slot {
        if flushes { self.compute(if ty.bits == 32 { FLUSH_SINGLE } else { FLUSH_DOUBLE }, &[value]) } else { value }
    }

    /// `.sat`: clamps to between 0 and 1.
    pub fn saturate(&mut self, ty: Type, value: Slot) -> Slot {
        let clamp = with_float!(ty, T => lanewise!(rare |a: T| if a > 0.0 { a.min(1.0) } else { 0.0 }));
        if self.modifiers.take("sat") { self.compute(clamp, &[value]) } else { value }
    }

    fn classify(&mut self, ty: Type) -> Decoded {
        let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
        let function = match self.modifiers.require(&classes)? {
            "finite" => with_float!(ty, T => lanewise!(rare |a: T| a.is_finite())),
            "infinite" => with_float!(ty, T => lanewise!(rare |a: T| a.is_infinite())),
            "number" => with_float!(ty, T => lanewise!(rare |a: T| !a.is_nan())),
            "notanumber" => with_float!(ty, T => lanewise!(rare |a: T| a.is_nan())),
            "normal" => with_float!(ty, T => lanewise!(rare |a: T| a.is_normal() || a == 0.0)),
            _ => with_float!(ty, T => lanewise!(rare |a: T| a.is_subnormal())),
        };
        self.apply(function, ty, 1)
    }
}
