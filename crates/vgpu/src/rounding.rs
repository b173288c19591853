//! Floating point in the rounding modes that the host's own arithmetic does not offer.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::lanes::Value;

/// A mode travels as a constant operand: its index here.
pub const MODES: [&str; 4] = ["rn", "rz", "rm", "rp"];
pub const INTEGER_MODES: [&str; 4] = ["rni", "rzi", "rmi", "rpi"];
pub const NEAREST: u64 = 0;

pub fn mode(index: u64) -> Round {
    [Round::NearestTiesToEven, Round::TowardZero, Round::TowardNegative, Round::TowardPositive][index as usize % 4]
}

/// A host type, and its exact counterpart in software.
pub trait Soft: Value {
    type Exact: Float;

    fn exact(self) -> Self::Exact {
        Float::from_bits(self.into_lane().into())
    }

    fn from_exact(value: rustc_apfloat::StatusAnd<Self::Exact>) -> Self {
        Self::from_lane(value.value.to_bits() as u64)
    }
}

impl Soft for f32 {
    type Exact = Single;
}

impl Soft for f64 {
    type Exact = Double;
}

pub fn to_single(value: f64, round: u64) -> f32 {
    f32::from_exact(value.exact().convert_r(mode(round), &mut false))
}

pub fn to_half(value: f64, round: u64) -> u16 {
    let half: Half = value.exact().convert_r(mode(round), &mut false).value;
    half.to_bits() as u16
}

pub fn from_half(bits: u16) -> f64 {
    f64::from_exact(Half::from_bits(bits.into()).convert(&mut false))
}

/// The step from the nearest value, -1, 0 or 1, when the exact one lies on the side that `error` tells.
fn step(nearest: f64, error: f64, round: u64) -> i32 {
    match mode(round) {
        Round::TowardPositive => i32::from(error > 0.0),
        Round::TowardNegative => -i32::from(error < 0.0),
        Round::TowardZero => i32::from(error > 0.0 && nearest < 0.0) - i32::from(error < 0.0 && nearest > 0.0),
        _ => 0,
    }
}

/// NVIDIA's `expf` uses this, so the usual case avoids software arithmetic.
pub fn fused_single(a: f32, b: f32, c: f32, round: u64) -> f32 {
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + addend;
    let nearest = sum as f32;
    if !nearest.is_normal() {
        return f32::from_exact(a.exact().mul_add_r(b.exact(), c.exact(), mode(round)));
    }
    let added = sum - product;
    let error = (sum - f64::from(nearest)) + ((product - (sum - added)) + (addend - added));
    match step(nearest.into(), error, round) {
        1 => nearest.next_up(),
        -1 => nearest.next_down(),
        _ => nearest,
    }
}

pub fn square_root(value: f64, round: u64) -> f64 {
    // Scaling keeps the residual from underflowing.
    let scale = if value < 1.0 { 2f64.powi(200) } else { 1.0 };
    let root = value.sqrt();
    match step(root, (-root * scale).mul_add(root * scale, value * scale * scale), round) {
        1 => root.next_up(),
        -1 => root.next_down(),
        _ => root,
    }
}
