//! A bit for each byte of some memory. Untouched parts of a large one take no room.

use std::ops::Range;

const WORD: usize = u64::BITS as usize;

pub struct Bits(Vec<u64>);

/// The index of each word that the range touches, and its bits there.
#[inline]
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let last = range.end.wrapping_sub(1);
    let indices = if range.is_empty() { 0..0 } else { range.start / WORD..last / WORD + 1 };
    indices.map(move |index| {
        let from_start = if index == range.start / WORD { u64::MAX << (range.start % WORD) } else { u64::MAX };
        let to_end = if index == last / WORD { u64::MAX >> (WORD - 1 - last % WORD) } else { u64::MAX };
        (index, from_start & to_end)
    })
}

impl Bits {
    pub fn new(length: usize) -> Bits {
        Bits(vec![0; length.div_ceil(WORD)])
    }

    pub fn get(&self, index: usize) -> bool {
        self.0[index / WORD] >> (index % WORD) & 1 != 0
    }

    #[inline]
    pub fn all(&self, range: Range<usize>) -> bool {
        words(range).all(|(index, bits)| self.0[index] & bits == bits)
    }

    #[inline]
    pub fn any(&self, range: Range<usize>) -> bool {
        words(range).any(|(index, bits)| self.0[index] & bits != 0)
    }

    #[inline]
    pub fn set(&mut self, range: Range<usize>, value: bool) {
        for (index, bits) in words(range) {
            self.0[index] = if value { self.0[index] | bits } else { self.0[index] & !bits };
        }
    }

    /// The first index from `start` on whose bit is not set.
    pub fn end_of_ones(&self, start: usize) -> usize {
        let end = self.0.len() * WORD;
        let mut zeros = words(start..end).map(|(index, bits)| (index, !self.0[index] & bits));
        zeros
            .find(|&(_, zeros)| zeros != 0)
            .map_or(end, |(index, zeros)| index * WORD + zeros.trailing_zeros() as usize)
    }

    /// Counted from the start of `range`.
    pub fn runs_of_zeros(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for at in (0..range.len()).filter(|at| !self.get(range.start + at)) {
            match runs.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => runs.push(at..at + 1),
            }
        }
        runs
    }

    pub fn ones(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let used = words(range).map(|(index, bits)| (index, self.0[index] & bits)).filter(|&(_, bits)| bits != 0);
        used.flat_map(|(index, bits)| {
            (0..WORD).filter(move |bit| bits >> bit & 1 != 0).map(move |bit| index * WORD + bit)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_act_like_single_bits() {
        let (mut random, mut bits, mut model) = (fastrand::Rng::with_seed(1), Bits::new(200), [false; 200]);
        for _ in 0..2000 {
            let start = random.usize(..=200);
            let range = start..random.usize(start..=200);
            assert_eq!(bits.all(range.clone()), range.clone().all(|index| model[index]));
            assert_eq!(bits.any(range.clone()), range.clone().any(|index| model[index]));
            assert!(bits.ones(range.clone()).eq(range.clone().filter(|&index| model[index])));
            assert_eq!(bits.end_of_ones(start), start + model[start..].iter().take_while(|&&bit| bit).count());
            let value = random.bool();
            bits.set(range.clone(), value);
            model[range].fill(value);
        }
    }
}
