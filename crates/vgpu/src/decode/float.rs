//! Floating-point arithmetic. An `.approx` instruction gives the correctly rounded result, or nearly.

use heddle_ptx::Type;
use rustc_apfloat::Float;

use super::{Decoded, Decoder, with_float};
use crate::code::Slot;
use crate::lanes::{Lanewise, lanewise};
use crate::rounding::{self, MODES, NEAREST, Soft, mode};

const FLUSH_SINGLE: &Lanewise = lanewise!(wide |a: u32| if a & 0x7f80_0000 == 0 { a & 1 << 31 } else { a });
/// The only instructions that flush doubles are rough approximations, which use just the upper word.
const FLUSH_DOUBLE: &Lanewise = lanewise!(rare |a: u64| match a >> 52 & 0x7ff {
    0 => a & 1 << 63,
    _ => a >> 32 << 32,
});

/// It multiplies by a reciprocal that has been flushed.
const ROUGH_QUOTIENT: &Lanewise =
    lanewise!(wide |a: f32, b: f32| if b.abs() > 1.0 / f32::MIN_POSITIVE { a * 0f32.copysign(b) } else { a / b });
const QUIET: u64 = 1 << 51;

/// Gives a result the NaN that the GPU would. It has only one of single precision, which lanes see to.
trait Payload: Sized {
    /// `operands` are in the order in which their NaNs win.
    #[inline(always)]
    fn or_nan_of<const N: usize>(self, _operands: [Self; N]) -> Self {
        self
    }
}

impl Payload for f32 {}

impl Payload for f64 {
    #[inline(always)]
    fn or_nan_of<const N: usize>(self, operands: [f64; N]) -> f64 {
        let chosen =
            operands.into_iter().rev().fold(f64::NEG_INFINITY, |other, it| if it.is_nan() { it } else { other });
        if self.is_nan() { f64::from_bits(chosen.to_bits() | QUIET) } else { self }
    }
}

/// In shared memory it is a loop around the usual addition; elsewhere the memory system has an adder of its own.
pub fn atomic_addition(ty: Type, is_shared: bool) -> &'static Lanewise {
    match ty.bits {
        _ if is_shared => with_float!(ty, T => lanewise!(rare |a: T, b: T| (a + b).or_nan_of([a, b]))),
        32 => lanewise!(rare |a: f32, b: f32| {
            let flush = |x: f32| if x.is_subnormal() { x * 0.0 } else { x };
            flush(flush(a) + flush(b))
        }),
        _ => {
            lanewise!(rare |a: f64, b: f64| [b, a].into_iter().find(|it| it.is_nan()).unwrap_or((a + b).or_nan_of([])))
        }
    }
}

fn to_nearest(name: &str, ty: Type) -> &'static Lanewise {
    match name {
        "add" => with_float!(ty, T => lanewise!(wide |a: T, b: T| (a + b).or_nan_of([b, a]))),
        "sub" => with_float!(ty, T => lanewise!(wide |a: T, b: T| (a - b).or_nan_of([b, a]))),
        "mul" => with_float!(ty, T => lanewise!(wide |a: T, b: T| (a * b).or_nan_of([b, a]))),
        "div" => with_float!(ty, T => lanewise!(wide |a: T, b: T| (a / b).or_nan_of([a, b]))),
        "rcp" => with_float!(ty, T => lanewise!(wide |a: T| 1.0 / a)),
        "sqrt" => with_float!(ty, T => lanewise!(wide |a: T| a.sqrt().or_nan_of([a]))),
        _ => with_float!(ty, T => lanewise!(wide |a: T, b: T, c: T| a.mul_add(b, c).or_nan_of([b, c, a]))),
    }
}

/// The last source of these is the rounding mode.
fn directed(name: &str, ty: Type) -> &'static Lanewise {
    macro_rules! exactly {
        ($method:ident, $a:ident, $b:ident, $order:expr) => {
            with_float!(ty, T => lanewise!(rare |$a: T, $b: T, r: u64| {
                T::from_exact($a.exact().$method($b.exact(), mode(r))).or_nan_of($order)
            }))
        };
    }
    match (name, ty.bits) {
        ("add", _) => exactly!(add_r, a, b, [b, a]),
        ("sub", _) => exactly!(sub_r, a, b, [b, a]),
        ("mul", _) => exactly!(mul_r, a, b, [b, a]),
        ("div", _) => exactly!(div_r, a, b, [a, b]),
        ("rcp", _) => {
            with_float!(ty, T => lanewise!(rare |a: T, r: u64| T::from_exact(T::exact(1.0).div_r(a.exact(), mode(r)))))
        }
        ("sqrt", 32) => lanewise!(rare |a: f32, r: u64| rounding::to_single(rounding::square_root(a.into(), r), r)),
        ("sqrt", _) => lanewise!(rare |a: f64, r: u64| rounding::square_root(a, r).or_nan_of([a])),
        (_, 32) => lanewise!(rare |a: f32, b: f32, c: f32, r: u64| rounding::fused_single(a, b, c, r)),
        _ => lanewise!(rare |a: f64, b: f64, c: f64, r: u64| {
            f64::from_exact(a.exact().mul_add_r(b.exact(), c.exact(), mode(r))).or_nan_of([b, c, a])
        }),
    }
}

/// Functions without a rounding mode, and the number of their sources.
fn unrounded(name: &str, ty: Type) -> Option<(&'static Lanewise, usize)> {
    Some(match (name, ty.bits) {
        ("neg", _) => (with_float!(ty, T => lanewise!(wide |a: T| (-a).or_nan_of([a]))), 1),
        ("abs", _) => (with_float!(ty, T => lanewise!(wide |a: T| a.abs().or_nan_of([a]))), 1),
        ("min", _) => {
            let minimum = with_float!(ty, T => lanewise!(wide |a: T, b: T| {
                if a < b || b.is_nan() || a == b && a.is_sign_negative() { a } else { b }.or_nan_of([b])
            }));
            (minimum, 2)
        }
        ("max", _) => {
            let maximum = with_float!(ty, T => lanewise!(wide |a: T, b: T| {
                if a > b || b.is_nan() || a == b && b.is_sign_negative() { a } else { b }.or_nan_of([b])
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
        let approximation = self.modifiers.take_any(&["approx", "full"]);
        let function = if name == "div" && approximation == Some("approx") { ROUGH_QUOTIENT } else { function };
        let flushes = self.modifiers.take("ftz");
        let sources = self.sources(ty, count)?;
        let mut sources: Vec<Slot> = sources.into_iter().map(|source| self.flush(flushes, ty, source)).collect();
        sources.push(self.constant(round));
        let mut value = self.compute(function, &sources);
        if flushes && ty.bits == 32 && approximation.is_none() && matches!(name, "mul" | "div" | "rcp" | "fma" | "mad")
        {
            value = self.flush_if_rounded_up(name, function, sources, value);
        }
        let value = self.flush(flushes, ty, value);
        let value = self.saturate(ty, value);
        self.finish(value)
    }

    /// The least normal number is flushed too, if only the coarse steps of subnormal numbers rounded up to it. Twice
    /// the result, computed afresh, tells.
    fn flush_if_rounded_up(
        &mut self,
        name: &str,
        function: &'static Lanewise,
        mut sources: Vec<Slot>,
        value: Slot,
    ) -> Slot {
        let factor = self.constant(if name == "rcp" { 0.5f32 } else { 2.0 }.to_bits().into());
        for index in if matches!(name, "fma" | "mad") { &[0, 2][..] } else { &[0] } {
            sources[*index] = self.compute(lanewise!(wide |a: f32, b: f32| a * b), &[sources[*index], factor]);
        }
        let twice = self.compute(function, &sources);
        let flush =
            lanewise!(wide |a: f32, twice: f32| if twice.abs() < 2.0 * f32::MIN_POSITIVE { a * 0.0 } else { a });
        self.compute(flush, &[value, twice])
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
