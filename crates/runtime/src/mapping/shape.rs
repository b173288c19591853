//! Which bytes of the host's memory an array or a section consists of.

use smallvec::SmallVec;

use crate::host::HostRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub extent: usize,
    /// In bytes.
    pub stride: usize,
}

/// A set of elements. Their order is forgotten: the strides are positive and ascend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// From the lowest element to the end of the highest.
    pub span: HostRange,
    pub element: usize,
    /// None has an extent below 2, and none continues the one before it.
    dimensions: SmallVec<[Dimension; 1]>,
}

impl Shape {
    pub fn single(span: HostRange) -> Shape {
        Shape { span, element: span.len(), dimensions: SmallVec::new() }
    }

    /// `dimensions` are extents and strides in bytes, as the program has them.
    pub fn new(first: usize, element: usize, dimensions: impl Iterator<Item = (isize, isize)>) -> Shape {
        let (mut lowest, mut bytes, mut sorted) = (first, element, SmallVec::<[Dimension; 8]>::new());
        for (extent, stride) in dimensions {
            if extent <= 0 || element == 0 {
                return Shape::single(HostRange::new(first, 0));
            }
            let reach = (extent - 1).saturating_mul(stride);
            lowest = lowest.wrapping_add_signed(reach.min(0));
            bytes = bytes.saturating_add(reach.unsigned_abs());
            if reach != 0 {
                sorted.push(Dimension { extent: extent as usize, stride: stride.unsigned_abs() });
            }
        }
        sorted.sort_unstable_by_key(|dimension| dimension.stride);
        let mut dimensions = SmallVec::<[Dimension; 1]>::new();
        for next in sorted {
            match dimensions.last_mut() {
                Some(last) if last.extent.checked_mul(last.stride) == Some(next.stride) => {
                    last.extent = last.extent.saturating_mul(next.extent);
                }
                _ => dimensions.push(next),
            }
        }
        Shape { span: HostRange::new(lowest, bytes), element, dimensions }
    }

    pub fn is_array(&self) -> bool {
        !self.dimensions.is_empty()
    }

    pub fn has_gaps(&self) -> bool {
        !self.runs().1.is_empty()
    }

    /// The size of each run of adjacent elements, and how the runs lie.
    pub fn runs(&self) -> (usize, &[Dimension]) {
        match &self.dimensions[..] {
            [first, rest @ ..] if first.stride == self.element => (first.extent.saturating_mul(self.element), rest),
            all => (self.element, all),
        }
    }

    pub fn elements(&self) -> impl Iterator<Item = usize> {
        positions(self.span.start, &self.dimensions).take(if self.span.is_empty() { 0 } else { usize::MAX })
    }
}

/// The first dimension varies fastest.
pub fn positions(start: usize, dimensions: &[Dimension]) -> impl Iterator<Item = usize> {
    let count: usize = dimensions.iter().map(|dimension| dimension.extent).product();
    (0..count).map(move |number| {
        let step = |(address, rest): (usize, usize), it: &Dimension| {
            (address + rest % it.extent * it.stride, rest / it.extent)
        };
        dimensions.iter().fold((start, number), step).0
    })
}

impl HostRange {
    /// Of two that overlap.
    pub(super) fn intersection(self, other: HostRange) -> HostRange {
        HostRange { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    pub fn hull(self, other: HostRange) -> HostRange {
        HostRange { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// What remains around the holes, which are in the order of their starts.
    pub(super) fn without(self, holes: impl Iterator<Item = HostRange>) -> impl Iterator<Item = HostRange> {
        let mut start = self.start;
        holes.chain([HostRange::new(self.end, 0)]).filter_map(move |hole| {
            let piece = HostRange { start, end: hole.start.min(self.end) };
            start = start.max(hole.end);
            (piece.start < piece.end).then_some(piece)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn runs_cover_exactly_the_elements_of_a_section() {
        const ELEMENT: isize = 4;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut stride, mut first, mut dimensions) = (ELEMENT, 1 << 20, vec![]);
            for _ in 0..random.usize(..4) {
                let (size, step) = (random.isize(1..5), [1, 1, -1, 2, -2][random.usize(..5)]);
                let (from, to) =
                    if random.bool() { (0, size - 1) } else { (random.isize(0..size), random.isize(0..size)) };
                first += from * stride;
                dimensions.push(((to - from + step) / step, step * stride));
                stride *= size;
            }
            let spread = |starts: Vec<isize>, &(extent, stride): &(isize, isize)| {
                starts.iter().flat_map(|start| (0..extent).map(move |n| start + n * stride)).collect()
            };
            let elements: BTreeSet<_> =
                dimensions.iter().fold(vec![first], spread).iter().map(|&it| it as usize).collect();
            let shape = Shape::new(first as usize, ELEMENT as usize, dimensions.into_iter());
            assert_eq!(shape.elements().collect::<BTreeSet<_>>(), elements);
            let (bytes, runs) = shape.runs();
            let in_runs =
                positions(shape.span.start, runs).flat_map(|run| (run..run + bytes).step_by(ELEMENT as usize));
            assert_eq!(in_runs.collect::<BTreeSet<_>>(), elements);
            assert_eq!(shape.has_gaps(), shape.span.len() > elements.len() * ELEMENT as usize);
        }
    }
}
