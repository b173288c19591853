//! The reference: for each block, two arrays of values and its counts. It knows nothing of addresses.

use crate::Api;
use crate::objects::Objects;

/// `None` where the value is undefined.
type Values = Vec<Option<i32>>;

#[derive(Default)]
pub struct State {
    pub host: Values,
    /// `None` while the block is absent.
    pub device: Option<Values>,
    pub structured: usize,
    pub dynamic: usize,
    /// How often its descriptor in the device's copy of the parent has been attached.
    pub attachments: usize,
}

#[derive(Clone, Copy)]
pub struct Motion {
    pub to: bool,
    pub from: bool,
}

pub struct Model<'a> {
    pub objects: &'a Objects,
    pub api: Api,
    pub blocks: Vec<State>,
}

impl<'a> Model<'a> {
    pub fn new(objects: &'a Objects, api: Api) -> Model<'a> {
        let blocks = objects.blocks.iter().map(|block| State { host: vec![Some(0); block.cells], ..State::default() });
        Model { objects, api, blocks: blocks.collect() }
    }

    /// The blocks that a clause which names this one applies to.
    pub fn named_by(&self, block: usize) -> Vec<usize> {
        if self.api == Api::OpenMp { self.objects.deep(block) } else { vec![block] }
    }

    pub fn is_present(&self, block: usize) -> bool {
        self.blocks[block].device.is_some()
    }

    pub fn enter(&mut self, block: usize, motion: Motion, is_structured: bool) {
        let has_holder = self.objects.blocks[block].parent.is_some_and(|parent| self.is_present(parent));
        let state = &mut self.blocks[block];
        state.device.get_or_insert_with(|| if motion.to { state.host.clone() } else { vec![None; state.host.len()] });
        *(if is_structured { &mut state.structured } else { &mut state.dynamic }) += 1;
        state.attachments += usize::from(has_holder);
    }

    pub fn exit(&mut self, block: usize, motion: Motion, is_structured: bool, finalize: bool) {
        let state = &mut self.blocks[block];
        let count = if is_structured { &mut state.structured } else { &mut state.dynamic };
        *count = if finalize { 0 } else { count.saturating_sub(1) };
        state.attachments = if finalize { 0 } else { state.attachments.saturating_sub(1) };
        if state.structured + state.dynamic > 0 {
            return;
        }
        if let Some(device) = state.device.take().filter(|_| motion.from) {
            state.host = device;
        }
        for it in self.objects.children(block).chain([block]) {
            self.blocks[it].attachments = 0;
        }
    }

    pub fn update(&mut self, block: usize, cells: impl Iterator<Item = usize>, to_device: bool) {
        let State { host, device: Some(device), .. } = &mut self.blocks[block] else { return };
        let (target, source) = if to_device { (device, host) } else { (host, device) };
        cells.for_each(|cell| target[cell] = source[cell]);
    }

    /// A region adds to some cells: in place if the block is present, and else in a copy that goes both ways.
    pub fn add(&mut self, block: usize, cells: &[usize], amount: i32) {
        let state = &mut self.blocks[block];
        let values = state.device.as_mut().unwrap_or(&mut state.host);
        cells.iter().for_each(|&cell| values[cell] = values[cell].map(|value| value + amount));
    }

    /// Whether a region with no clauses can get from the first of these blocks to the last, as docs/data.md says.
    pub fn is_reachable(&self, way: &[usize]) -> bool {
        let mut is_followed = true;
        way.windows(2).all(|pair| {
            let (parent, child) = (pair[0], pair[1]);
            let is_followed_here = !self.is_present(parent) || is_followed && !self.objects.blocks[parent].is_array;
            let is_copied = !self.objects.blocks[child].is_pointer || !self.is_present(parent);
            let is_attached = self.blocks[child].attachments > 0;
            let is_found = is_followed && is_followed_here && (is_copied || self.is_present(child));
            is_followed &= is_followed_here;
            is_attached || is_found
        })
    }
}
