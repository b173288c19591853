//! Rows of 32 lanes, and functions that apply to each lane.

use crate::code::{Op, Slot};

pub const LANES: usize = 32;
/// Lanes that are computed together, in a few vector instructions.
const PIECE: usize = 8;
pub const ALL_LANES: u32 = u32::MAX;

#[derive(Clone, Copy, Default, Hash)]
#[repr(align(64))]
pub struct Row(pub [u64; LANES]);

/// The indices of the bits that are set.
pub fn each_lane(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub fn first_lane(mask: u32) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// With so few lanes, one at a time is quicker than all at once.
pub fn is_sparse(mask: u32) -> bool {
    let rest = mask & mask.wrapping_sub(1);
    rest & rest.wrapping_sub(1) == 0
}

impl Row {
    pub const fn multiples(step: u64) -> Row {
        let (mut row, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            row[lane] = lane as u64 * step;
            lane += 1;
        }
        Row(row)
    }

    #[inline(always)]
    pub fn splat(value: u64) -> Row {
        Row([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u64) -> Row {
        let mut row = Row::default();
        for (lane, element) in row.0.iter_mut().enumerate() {
            *element = value(lane);
        }
        row
    }

    /// The lanes of `mask` in which this predicate holds.
    #[inline(always)]
    pub fn truth(&self, mask: u32) -> u32 {
        if is_sparse(mask) {
            return each_lane(mask).fold(0, |set, lane| set | (self.0[lane] as u32 & 1) << lane);
        }
        (0..LANES).fold(0, |set, lane| set | (self.0[lane] & 1) << lane) as u32 & mask
    }

    /// Each value among the lanes of `mask`, and the lanes that have it.
    pub fn groups(self, mut mask: u32) -> impl Iterator<Item = (u64, u32)> {
        std::iter::from_fn(move || {
            let value = self.0[each_lane(mask).next()?];
            let group = each_lane(mask).fold(0, |group, lane| group | u32::from(self.0[lane] == value) << lane);
            mask &= !group;
            Some((value, group))
        })
    }

    #[inline(always)]
    pub fn assign(&mut self, mask: u32, from: &Row) {
        if mask == ALL_LANES {
            *self = *from;
        } else if is_sparse(mask) {
            each_lane(mask).for_each(|lane| self.0[lane] = from.0[lane]);
        } else {
            self.blend(mask, from);
        }
    }

    #[inline(always)]
    fn blend(&mut self, mask: u32, from: &Row) {
        for lane in 0..LANES {
            let chosen = if u64::from(mask) & 1 << lane != 0 { u64::MAX } else { 0 };
            self.0[lane] ^= (self.0[lane] ^ from.0[lane]) & chosen;
        }
    }
}

/// One function's view of a warp's rows.
pub struct Registers<'a> {
    pub rows: &'a mut [Row],
    pub constants: &'a [Row],
}

impl Registers<'_> {
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> &Row {
        &(if slot.is_register() { &*self.rows } else { self.constants })[slot.index()]
    }

    #[inline(always)]
    pub fn target(&mut self, op: &Op) -> &mut Row {
        &mut self.rows[op.target.index()]
    }
}

/// A type as it is held in a lane. Integers are extended by their sign.
pub trait Value: Copy {
    fn from_lane(bits: u64) -> Self;
    fn into_lane(self) -> u64;
}

macro_rules! values {
    ($($ty:ty: $from:expr, $into:expr;)*) => {$(
        impl Value for $ty {
            #[inline(always)]
            fn from_lane(bits: u64) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn into_lane(self) -> u64 {
                $into(self)
            }
        }
    )*};
    ($($ty:ty),*) => { values! { $($ty: |bits| bits as $ty, |value| value as u64;)* } };
}

values!(u8, i8, u16, i16, u32, i32, u64, i64);
values! {
    bool: |bits: u64| bits & 1 != 0, u64::from;
    // Whatever makes a single-precision NaN on the GPU makes this one.
    f32: |bits| f32::from_bits(bits as u32), |x: f32| u64::from(if x.is_nan() { 0x7fff_ffff } else { x.to_bits() });
    f64: f64::from_bits, f64::to_bits;
}

pub type Wide = unsafe fn(&mut Registers, &Op, u32);

pub struct Lanewise {
    pub lane: fn([u64; 4]) -> u64,
    /// The same for the lanes of a mask. Only for processors where [`has_wide_instructions`].
    pub wide: Wide,
    /// Whether it only moves or masks bits, so that each bit of the result depends on few others.
    pub moves_bits: bool,
}

pub fn has_wide_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

pub trait LaneFunction {
    const SOURCES: usize;

    fn apply(inputs: [u64; 4]) -> u64;
}

impl Registers<'_> {
    #[inline(always)]
    fn sources<F: LaneFunction>(&self, op: &Op) -> [&Row; 4] {
        static UNUSED: Row = Row([0; LANES]);
        let source = |index: usize| if index < F::SOURCES { self.get(op.sources[index]) } else { &UNUSED };
        [source(0), source(1), source(2), source(3)]
    }
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
#[inline(never)]
pub fn apply_to_lanes<F: LaneFunction>(registers: &mut Registers, op: &Op, mask: u32) {
    for lane in each_lane(mask) {
        let [a, b, c, d] = registers.sources::<F>(op);
        registers.target(op).0[lane] = F::apply([a.0[lane], b.0[lane], c.0[lane], d.0[lane]]);
    }
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
#[inline(never)]
pub fn apply_to_row<F: LaneFunction>(registers: &mut Registers, op: &Op, mask: u32) {
    if is_sparse(mask) {
        return apply_to_lanes::<F>(registers, op, mask);
    }
    if mask != ALL_LANES {
        return apply_to_most(apply_to_row::<F>, registers, op, mask);
    }
    // The target may be a source, so each piece is read whole before it is written.
    for piece in 0..LANES / PIECE {
        let [a, b, c, d] = registers.sources::<F>(op);
        let mut result = [0; PIECE];
        for (element, lane) in result.iter_mut().zip(piece * PIECE..) {
            *element = F::apply([a.0[lane], b.0[lane], c.0[lane], d.0[lane]]);
        }
        registers.target(op).0.as_chunks_mut().0[piece] = result;
    }
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
#[inline(never)]
fn apply_to_most(apply: Wide, registers: &mut Registers, op: &Op, mask: u32) {
    let before = *registers.target(op);
    // SAFETY: it needs the same instructions as this function.
    unsafe { apply(registers, op, ALL_LANES) };
    registers.target(op).blend(!mask, &before);
}

/// Makes a [`Lanewise`] of a closure. `wide` also compiles it for whole rows, and `bits` does so for a function
/// that only moves bits; `rare` ones run lane by lane.
macro_rules! lanewise {
    (wide $($closure:tt)*) => { lanewise!(@ $crate::lanes::apply_to_row::<Function>, false, $($closure)*) };
    (bits $($closure:tt)*) => { lanewise!(@ $crate::lanes::apply_to_row::<Function>, true, $($closure)*) };
    (rare $($closure:tt)*) => { lanewise!(@ $crate::lanes::apply_to_lanes::<Function>, false, $($closure)*) };
    (@ $wide:expr, $moves_bits:expr, |$($name:ident: $ty:ty),*| $body:expr) => {{
        struct Function;
        impl $crate::lanes::LaneFunction for Function {
            const SOURCES: usize = [$(stringify!($name)),*].len();

            #[inline(always)]
            fn apply(inputs: [u64; 4]) -> u64 {
                let [$($name,)* ..] = inputs;
                $(let $name = <$ty as $crate::lanes::Value>::from_lane($name);)*
                $crate::lanes::Value::into_lane($body)
            }
        }
        const LANEWISE: &$crate::lanes::Lanewise = &$crate::lanes::Lanewise {
            lane: <Function as $crate::lanes::LaneFunction>::apply,
            wide: $wide,
            moves_bits: $moves_bits,
        };
        LANEWISE
    }};
}
pub(crate) use lanewise;
