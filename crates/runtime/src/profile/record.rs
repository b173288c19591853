//! What has been measured so far. The serialized fields are the JSON form: add to them, never change one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::host::HostRange;
use crate::mapping::Direction;
use crate::source::{Origin, Source};

/// The timeline stops here, and the memory of contents starts afresh, so that a long run stays small.
pub const MAX_SPANS: usize = 1 << 20;
const MAX_RANGES: usize = 1 << 16;

#[derive(Default, Serialize)]
pub struct Directive {
    /// Empty for a routine.
    pub file: String,
    pub line: u32,
    pub directive: String,
    /// How long the host spent in it.
    pub host_seconds: f64,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Shape {
    pub blocks: u32,
    pub threads: u32,
    pub registers: u32,
}

#[derive(Default, Serialize)]
pub struct Kernel {
    pub launches: u64,
    pub seconds: f64,
    /// Of its largest launch.
    #[serde(flatten)]
    pub shape: Shape,
}

#[derive(Default, Serialize)]
pub struct Variable {
    pub name: String,
    pub to_device: Copies,
    pub to_host: Copies,
    /// Copies to the device that filled a new mapping.
    pub times_mapped: u64,
    /// With unified memory: what moved to the device for the directive, and how much of it the host had taken back.
    pub migrated_to_device: Copies,
    pub migrated_to_host: Copies,
    /// With unified memory: its size each time that it was used where it lies, in the host's memory.
    pub in_host_memory: Copies,
}

#[derive(Default, Serialize)]
pub struct Copies {
    pub count: u64,
    pub bytes: u64,
    pub seconds: f64,
    /// To the device: the host had not changed the data since its last copy. To the host: the copy changed nothing.
    pub unchanged_count: u64,
    pub unchanged_bytes: u64,
}

/// Something that takes time, by its place in [`Profile::directives`].
#[derive(Clone, Copy)]
pub enum Activity {
    Host(usize),
    Kernel(usize, usize),
    Copy(usize, usize, Direction),
    Migration(usize, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    Thread(i32),
    Stream { device: usize, stream: usize },
}

pub struct Span {
    pub activity: Activity,
    pub track: Track,
    pub start: Duration,
    pub length: Duration,
}

pub struct Profile {
    pub began: Instant,
    pub process: u32,
    pub directives: Vec<Directive>,
    positions: BTreeMap<(String, u32, String), usize>,
    /// A digest of what the host held after the last copy of each range.
    contents: FxHashMap<(usize, usize), u64>,
    pub spans: Option<Vec<Span>>,
}

impl Copies {
    fn add(&mut self, bytes: usize) {
        self.count += 1;
        self.bytes += bytes as u64;
    }
}

impl Variable {
    pub fn copies(&mut self, direction: Direction) -> &mut Copies {
        if direction == Direction::ToDevice { &mut self.to_device } else { &mut self.to_host }
    }
}

impl Directive {
    pub fn place(&self) -> String {
        if self.file.is_empty() { "-".into() } else { format!("{}:{}", self.file, self.line) }
    }
}

impl Profile {
    pub fn new(with_timeline: bool) -> Profile {
        Profile {
            began: Instant::now(),
            process: std::process::id(),
            directives: vec![],
            positions: BTreeMap::new(),
            contents: FxHashMap::default(),
            spans: with_timeline.then(Vec::new),
        }
    }

    fn position(&mut self, source: &Source) -> usize {
        let (file, line) = source.site().map_or(("", 0), |site| (&site.file, site.line));
        let key = (file.to_owned(), line, source.directive_name().to_owned());
        *self.positions.entry(key).or_insert_with_key(|(file, line, directive)| {
            let (file, directive) = (file.clone(), directive.clone());
            self.directives.push(Directive { file, line: *line, directive, ..Directive::default() });
            self.directives.len() - 1
        })
    }

    pub fn add_host_time(&mut self, source: &Source, start: Instant, length: Duration) {
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
        let activity = Activity::Host(self.position(source));
        self.add_time(activity, Track::Thread(thread), start, length);
    }

    pub fn add_time(&mut self, activity: Activity, track: Track, start: Instant, length: Duration) {
        *match activity {
            Activity::Host(directive) => &mut self.directives[directive].host_seconds,
            Activity::Kernel(directive, stage) => &mut self.directives[directive].kernels[stage].seconds,
            Activity::Copy(directive, variable, direction) => {
                &mut self.directives[directive].variables[variable].copies(direction).seconds
            }
            Activity::Migration(directive, variable) => {
                &mut self.directives[directive].variables[variable].migrated_to_device.seconds
            }
        } += length.as_secs_f64();
        if let Some(spans) = self.spans.as_mut().filter(|spans| spans.len() < MAX_SPANS) {
            spans.push(Span { activity, track, start: start.saturating_duration_since(self.began), length });
        }
    }

    pub fn add_launch(&mut self, source: &Source, stage: usize, shape: Shape) -> Activity {
        let position = self.position(source);
        let kernels = &mut self.directives[position].kernels;
        kernels.resize_with(kernels.len().max(stage + 1), Kernel::default);
        let size = |shape: Shape| u64::from(shape.blocks) * u64::from(shape.threads);
        kernels[stage].launches += 1;
        kernels[stage].shape = std::cmp::max_by_key(kernels[stage].shape, shape, |&shape| size(shape));
        Activity::Kernel(position, stage)
    }

    fn variable(&mut self, origin: &Origin) -> (usize, usize, &mut Variable) {
        let (position, name) = (self.position(&origin.source), origin.name().unwrap_or_default());
        let variables = &mut self.directives[position].variables;
        let variable = variables.iter().position(|variable| variable.name == name).unwrap_or_else(|| {
            variables.push(Variable { name: name.into(), ..Variable::default() });
            variables.len() - 1
        });
        (position, variable, &mut variables[variable])
    }

    pub fn add_copy(&mut self, origin: &Origin, direction: Direction, bytes: usize) -> Activity {
        let (directive, position, variable) = self.variable(origin);
        variable.copies(direction).add(bytes);
        Activity::Copy(directive, position, direction)
    }

    pub fn add_migration(&mut self, origin: &Origin, bytes: usize, has_returned: bool) -> Activity {
        let (directive, position, variable) = self.variable(origin);
        variable.migrated_to_device.add(bytes);
        if has_returned {
            variable.migrated_to_host.add(bytes);
        }
        Activity::Migration(directive, position)
    }

    pub fn add_pinned(&mut self, origin: &Origin, bytes: usize) {
        self.variable(origin).2.in_host_memory.add(bytes);
    }

    pub fn note_upload(&mut self, copy: Activity, host: HostRange, digest: u64, is_fresh: bool) {
        let is_unchanged = self.remember(host, digest) == Some(digest);
        self.note_copy(copy, host, is_unchanged, is_fresh);
    }

    pub fn note_download(&mut self, copy: Activity, host: HostRange, before: u64, after: u64) {
        self.remember(host, after);
        self.note_copy(copy, host, before == after, false);
    }

    fn remember(&mut self, host: HostRange, digest: u64) -> Option<u64> {
        if self.contents.len() == MAX_RANGES {
            self.contents.clear();
        }
        self.contents.insert((host.start, host.end), digest)
    }

    fn note_copy(&mut self, copy: Activity, host: HostRange, is_unchanged: bool, is_fresh: bool) {
        let Activity::Copy(directive, variable, direction) = copy else { return };
        let variable = &mut self.directives[directive].variables[variable];
        variable.times_mapped += u64::from(is_fresh);
        if is_unchanged {
            variable.copies(direction).unchanged_count += 1;
            variable.copies(direction).unchanged_bytes += host.len() as u64;
        }
    }
}
