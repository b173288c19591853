//! Who last touched each piece of memory.
//!
//! A piece has three cells of 4 bytes: its last plain write, and two accesses since that can be concurrent with
//! each other. A page's pieces are as large as its smallest access, and a kind of cell that it never needed takes
//! no room. A cell names a lane of a [`Record`], which all the lanes of a warp's access share.

use std::ops::Range;

use heddle_vgpu::Direction;
use heddle_vgpu::listener::Site;

use super::Time;

const PAGE_BYTES: usize = 4096;
const LARGEST_PIECE_SHIFT: u32 = 3;
const RECENT_RECORDS: usize = 1 << 12;
/// Fewer are not worth collecting.
const FEW_RECORDS: usize = 1 << 16;
/// What a cell can name, with room for the accesses between two collections.
const MOST_RECORDS: usize = (1 << (32 - Cell::RECORD_SHIFT)) - 16;

/// An operation of a warp between two synchronizations, or a copy.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Record {
    pub time: Time,
    pub site: Site,
    pub block: u32,
    pub warp: u8,
    /// Where several lanes read one place, its cell names the first, and this is another.
    pub companion: Option<u8>,
}

/// An access, or 0 for none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u32);

impl Cell {
    const LANE: u32 = 31;
    const WRITES: u32 = 1 << 5;
    const STRONG: u32 = 1 << 6;
    const RECORD_SHIFT: u32 = 7;

    pub fn new(record: usize, writes: bool, is_strong: bool) -> Cell {
        let kind = (u32::from(writes) * Cell::WRITES) | (u32::from(is_strong) * Cell::STRONG);
        Cell((record as u32) << Cell::RECORD_SHIFT | kind)
    }

    pub fn with_lane(self, lane: usize) -> Cell {
        Cell(self.0 | lane as u32)
    }

    pub fn lanes_later(self, lanes: u32) -> Cell {
        Cell(self.0 + lanes)
    }

    pub fn record(self) -> usize {
        (self.0 >> Cell::RECORD_SHIFT) as usize
    }

    pub fn lane(self) -> usize {
        (self.0 & Cell::LANE) as usize
    }

    pub fn is_plain_write(self) -> bool {
        self.0 & (Cell::WRITES | Cell::STRONG) == Cell::WRITES
    }

    pub fn writes(self) -> bool {
        self.0 & Cell::WRITES != 0
    }

    pub fn conflicts_with(self, other: Cell) -> bool {
        (self.0 | other.0) & Cell::WRITES != 0 && self.0 & other.0 & Cell::STRONG == 0
    }

    pub fn direction(self) -> Direction {
        match self.writes() {
            true if self.is_plain_write() => Direction::Write,
            true => Direction::Update,
            false => Direction::Read,
        }
    }

    fn kind(self) -> u8 {
        1 << ((self.0 & (Cell::WRITES | Cell::STRONG)) / Cell::WRITES)
    }

    fn renumber(&mut self, record: usize) {
        self.0 = Cell::new(record, false, false).0 | self.0 & ((1 << Cell::RECORD_SHIFT) - 1);
    }
}

/// One kind of cell for each piece of a page.
#[derive(Default)]
pub struct Plane {
    /// Empty while all are `uniform`.
    cells: Vec<Cell>,
    uniform: Cell,
    /// None has a later record.
    pub newest: Cell,
}

impl Plane {
    #[inline]
    pub fn get(&self, piece: usize) -> Cell {
        self.cells.get(piece).copied().unwrap_or(self.uniform)
    }

    /// The first of these cells, and how many can be judged with it: as all lie below `old`, as all are the same
    /// copy, or, if `by_lanes`, as they are successive lanes of one access.
    #[inline]
    pub fn stretch(&self, pieces: Range<usize>, old: Cell, by_lanes: bool) -> (Cell, usize) {
        let Some((&first, rest)) = self.cells.get(pieces.clone()).and_then(<[Cell]>::split_first) else {
            return (self.uniform, pieces.len());
        };
        let more = if first < old {
            rest.iter().take_while(|&&cell| cell < old).count()
        } else if by_lanes {
            let successors = first.0 + 1..=first.0 | Cell::LANE;
            rest.iter().zip(successors).take_while(|&(cell, successor)| cell.0 == successor).count()
        } else {
            0
        };
        (first, 1 + more)
    }

    /// For putting `cell` there, with any lane.
    #[inline]
    pub fn cells_for(&mut self, cell: Cell, shift: u32) -> &mut [Cell] {
        self.newest = self.newest.max(cell);
        if self.cells.is_empty() {
            self.cells = vec![self.uniform; PAGE_BYTES >> shift];
        }
        &mut self.cells
    }

    pub fn fill(&mut self, pieces: Range<usize>, shift: u32, cell: Cell) {
        if pieces.len() == PAGE_BYTES >> shift {
            *self = Plane { cells: Vec::new(), uniform: cell, newest: cell };
        } else if !self.cells.is_empty() || self.uniform != cell {
            self.cells_for(cell, shift)[pieces].fill(cell);
        }
    }
}

pub struct Page {
    /// A piece has `1 << shift` bytes.
    pub shift: u32,
    pub write: Plane,
    pub others: [Plane; 2],
    /// A bit for each kind of access that `others` has held.
    kinds: u8,
}

impl Page {
    #[inline]
    pub fn pieces(&self, part: &Range<usize>) -> Range<usize> {
        let first = (part.start % PAGE_BYTES) >> self.shift;
        first..first + (part.len() >> self.shift)
    }

    /// Comes before `cell` goes into `others`.
    #[inline]
    pub fn admit(&mut self, cell: Cell) {
        self.kinds |= cell.kind();
    }

    #[inline]
    pub fn others_may_conflict_with(&self, cell: Cell) -> bool {
        let kinds = [0, Cell::STRONG, Cell::STRONG | Cell::WRITES].map(Cell);
        kinds.into_iter().any(|other| self.kinds & other.kind() != 0 && other.conflicts_with(cell))
    }

    fn planes(&mut self) -> impl Iterator<Item = &mut Plane> {
        self.others.iter_mut().chain([&mut self.write])
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        for plane in self.planes() {
            plane.cells = plane.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
        }
        self.shift = shift;
    }
}

#[inline]
pub fn split_at_pages(mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = range.start..range.end.min((range.start / PAGE_BYTES + 1) * PAGE_BYTES);
        range.start = part.end;
        (!part.is_empty()).then_some(part)
    })
}

/// The pages of one allocation, or of a block's shared memory.
#[derive(Default)]
pub struct History {
    /// For each page, its place in `pages` plus one.
    places: Vec<u32>,
    pages: Vec<(usize, Page)>,
}

impl History {
    pub fn new(bytes: usize) -> History {
        History { places: vec![0; bytes.div_ceil(PAGE_BYTES)], pages: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub fn clear(&mut self) {
        self.pages.drain(..).for_each(|(index, _)| self.places[index] = 0);
    }

    /// The page at `offset`, with pieces of no more than `1 << shift` bytes.
    #[inline]
    pub fn page(&mut self, offset: usize, shift: u32) -> &mut Page {
        let place = &mut self.places[offset / PAGE_BYTES];
        if *place == 0 {
            let page =
                Page { shift: LARGEST_PIECE_SHIFT, write: Plane::default(), others: Default::default(), kinds: 0 };
            self.pages.push((offset / PAGE_BYTES, page));
            *place = self.pages.len() as u32;
        }
        let page = &mut self.pages[*place as usize - 1].1;
        if shift < page.shift {
            page.refine(shift);
        }
        page
    }

    /// These bytes start a new life.
    pub fn forget(&mut self, range: Range<usize>) {
        for part in split_at_pages(range.start & !7..range.end.next_multiple_of(8)) {
            let page = self.page(part.start, LARGEST_PIECE_SHIFT);
            let (pieces, shift) = (page.pieces(&part), page.shift);
            page.planes().for_each(|plane| plane.fill(pieces.clone(), shift, Cell::default()));
        }
    }

    fn for_each_cell(&mut self, mut visit: impl FnMut(&mut Cell)) {
        for plane in self.pages.iter_mut().flat_map(|(_, page)| page.planes()) {
            plane.cells.iter_mut().chain([&mut plane.uniform, &mut plane.newest]).for_each(&mut visit);
        }
    }
}

/// In the order in which they were made. The first stands for no access.
pub struct Records {
    records: Vec<Record>,
    recent: Vec<u32>,
    collect_at: usize,
}

impl Default for Records {
    fn default() -> Records {
        Records { records: vec![Record::default()], recent: vec![0; RECENT_RECORDS], collect_at: FEW_RECORDS }
    }
}

impl Records {
    pub fn get(&self, cell: Cell) -> &Record {
        &self.records[cell.record()]
    }

    /// Lies above the cells of all records so far, and below those of later ones.
    pub fn frontier(&self) -> Cell {
        Cell::new(self.records.len(), false, false)
    }

    pub fn intern(&mut self, record: Record) -> usize {
        let hash = (record.block as usize * 32 + usize::from(record.warp)) * 61 + record.site.pc as usize;
        let recent = &mut self.recent[hash % RECENT_RECORDS];
        if self.records.get(*recent as usize) != Some(&record) {
            *recent = self.records.len() as u32;
            self.records.push(record);
        }
        *recent as usize
    }

    pub fn clear(&mut self) {
        self.records.truncate(1);
        self.collect_at = FEW_RECORDS;
    }

    pub fn are_many(&self) -> bool {
        self.records.len() >= self.collect_at
    }

    /// Drops those that no cell names. `frontier` stays between the same records.
    pub fn collect(&mut self, histories: &mut [&mut History], frontier: &mut Cell) {
        let (mut numbers, mut cells) = (vec![0u32; self.records.len()], 0);
        for history in &mut *histories {
            history.for_each_cell(|cell| {
                numbers[cell.record()] = 1;
                cells += 1;
            });
        }
        if numbers.iter().sum::<u32>() as usize > MOST_RECORDS / 2 {
            // Forgetting accesses can only hide races.
            histories.iter_mut().for_each(|history| history.clear());
            numbers.fill(0);
        }
        let is_live = |number: &&u32| **number != 0;
        frontier.renumber(1 + numbers[..frontier.record()].iter().skip(1).filter(is_live).count());
        let mut kept = 1;
        numbers[0] = 0;
        for (old, number) in numbers.iter_mut().enumerate().filter(|(_, number)| **number != 0) {
            (self.records[kept], *number) = (self.records[old], kept as u32);
            kept += 1;
        }
        self.records.truncate(kept);
        for history in histories {
            history.for_each_cell(|cell| cell.renumber(numbers[cell.record()] as usize));
        }
        // The next collection waits until the new records have paid for it.
        self.collect_at = (2 * kept + cells / 32 + FEW_RECORDS).min(MOST_RECORDS);
    }
}
