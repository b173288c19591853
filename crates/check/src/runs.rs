//! Splits a warp's access into runs of neighbouring lanes at neighbouring addresses, which checks take at once.

use std::ops::Range;

use heddle_vgpu::listener::{LANES, each_lane};

#[derive(Clone, Copy, Default)]
pub struct Run {
    pub first_lane: usize,
    pub lanes: usize,
    /// From the start of the memory.
    pub offset: usize,
    /// For each lane.
    pub bytes: usize,
}

impl Run {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.lanes * self.bytes
    }

    pub fn lane_at(self, offset: usize) -> usize {
        self.first_lane + ((offset - self.offset) >> self.bytes.trailing_zeros())
    }

    pub fn split(self) -> impl Iterator<Item = Run> {
        (0..self.lanes).map(move |at| Run {
            first_lane: self.first_lane + at,
            lanes: 1,
            offset: self.offset + at * self.bytes,
            ..self
        })
    }
}

/// Whether all these lanes have one address.
pub fn is_uniform(addresses: &[u64; LANES], mask: u32) -> bool {
    let first = addresses[mask.trailing_zeros() as usize % LANES];
    match mask {
        u32::MAX => addresses[1] == first && addresses.iter().fold(0, |differences, it| differences | it ^ first) == 0,
        _ => each_lane(mask).all(|lane| addresses[lane] == first),
    }
}

#[inline]
pub fn runs(addresses: &[u64; LANES], mut mask: u32, base: u64, bytes: usize) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || {
        let first_lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        let (first, most) = (addresses[first_lane], (mask >> first_lane).trailing_ones() as usize);
        let follows = |at: &usize| addresses[(first_lane + at) % LANES] == first + (at * bytes) as u64;
        let lanes = 1 + (1..most).take_while(follows).count();
        mask &= u32::MAX.unbounded_shl((first_lane + lanes) as u32);
        Some(Run { first_lane, lanes, offset: (first - base) as usize, bytes })
    })
}
