//! The profile as tables and advice, and as a timeline.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use bytesize::ByteSize;
use serde::Serialize;
use serde_json::{Value, json};
use tabwriter::TabWriter;

use super::record::{Activity, Copies, Directive, Profile, Span, Track, Variable};
use crate::mapping::Direction;

/// Smaller copies cost about as much as a launch, and get no advice.
const LEAST_WASTEFUL_COPY: u64 = 4 << 10;
const LEAST_DISTANT_ARRAY: u64 = 256 << 10;
const SCALAR_BYTES: u64 = 16;
const LEAST_REPEATS: u64 = 3;

#[derive(Debug, Serialize)]
pub struct Waste {
    pub kind: &'static str,
    pub file: String,
    pub line: u32,
    pub variable: String,
    pub bytes: u64,
    pub message: String,
    pub help: String,
}

/// The most bytes first.
pub fn waste(profile: &Profile) -> Vec<Waste> {
    let mut found = vec![];
    for directive in &profile.directives {
        for variable in &directive.variables {
            let checks = [repeated_upload, idle_download, repeated_migration, distant_array];
            found.extend(checks.into_iter().filter_map(|check| check(directive, variable)));
        }
        found.extend(copied_for_loop(directive));
    }
    found.sort_by_key(|waste| std::cmp::Reverse(waste.bytes));
    found
}

impl Directive {
    fn is_openacc(&self) -> bool {
        !self.directive.starts_with("omp")
    }

    fn waste(&self, kind: &'static str, variable: &Variable, bytes: u64, what: String, help: String) -> Waste {
        let subject = if variable.name.is_empty() { "data".into() } else { format!("`{}`", variable.name) };
        let message = format!("{subject} {what}");
        Waste { kind, file: self.file.clone(), line: self.line, variable: variable.name.clone(), bytes, message, help }
    }
}

fn is_large(copies: &Copies) -> bool {
    copies.count > 0 && copies.bytes / copies.count >= LEAST_WASTEFUL_COPY
}

fn repeated_upload(directive: &Directive, variable: &Variable) -> Option<Waste> {
    let (copies, name) = (&variable.to_device, if variable.name.is_empty() { "..." } else { &variable.name });
    let (count, unchanged) = (copies.count, copies.unchanged_count);
    if !is_large(copies) || count < LEAST_REPEATS || unchanged * 2 <= count {
        return None;
    }
    if variable.times_mapped < LEAST_REPEATS {
        let what = format!("was copied to the device {count} times, and {unchanged} times the host had not changed it");
        let help = "unless the copy undoes the device's writes, make it only after the host writes".into();
        return Some(directive.waste("sent-unchanged", variable, copies.unchanged_bytes, what, help));
    }
    let comes_back = variable.to_host.unchanged_count < variable.to_host.count;
    let region = match (directive.is_openacc(), comes_back) {
        (true, true) => format!("acc data copy({name})"),
        (true, false) => format!("acc data copyin({name})"),
        (false, true) => format!("omp target data map(tofrom: {name})"),
        (false, false) => format!("omp target data map(to: {name})"),
    };
    let what = format!("was mapped {} times, and {unchanged} times the host had not changed it", variable.times_mapped);
    let help = format!("keep it on the device, with `{region}` around the loop");
    Some(directive.waste("mapped-again", variable, copies.unchanged_bytes, what, help))
}

fn idle_download(directive: &Directive, variable: &Variable) -> Option<Waste> {
    let (copies, name) = (&variable.to_host, if variable.name.is_empty() { "..." } else { &variable.name });
    let help = match (variable.to_device.count > 0, directive.is_openacc()) {
        (true, true) => format!("if the device only reads it, use `copyin({name})`"),
        (true, false) => format!("if the device only reads it, use `map(to: {name})`"),
        (false, _) => "if the device only reads it, leave this copy out".into(),
    };
    let what = format!(
        "was copied back unchanged{}",
        if copies.count > 1 { format!(" {} times", copies.count) } else { String::new() }
    );
    (is_large(copies) && copies.unchanged_count == copies.count)
        .then(|| directive.waste("copied-back-unchanged", variable, copies.bytes, what, help))
}

fn repeated_migration(directive: &Directive, variable: &Variable) -> Option<Waste> {
    let returns = &variable.migrated_to_host;
    let what = format!("moved back to the device {} times, after the host had used it", returns.count);
    let help = "offload the host's loops over it too, or make them rarer".into();
    (is_large(returns) && returns.count >= LEAST_REPEATS)
        .then(|| directive.waste("migrated-again", variable, returns.bytes, what, help))
}

fn distant_array(directive: &Directive, variable: &Variable) -> Option<Waste> {
    let uses = &variable.in_host_memory;
    let what = format!("cannot move to this GPU, so {} regions reached it in the host's memory", uses.count);
    let help = "only what the program allocates can move: make it allocatable, or get it from `malloc`".into();
    (!directive.kernels.is_empty() && uses.count >= LEAST_REPEATS && uses.bytes / uses.count >= LEAST_DISTANT_ARRAY)
        .then(|| directive.waste("stays-on-host", variable, uses.bytes, what, help))
}

/// A `do concurrent` has no clauses, so nothing in the source shows what it copies.
fn copied_for_loop(directive: &Directive) -> Option<Waste> {
    let bytes = |it: &&Variable| it.to_device.bytes + it.to_host.bytes;
    let largest =
        directive.variables.iter().filter(|it| is_large(&it.to_device) || is_large(&it.to_host)).max_by_key(bytes)?;
    let copied: u64 = directive.variables.iter().map(|it| bytes(&it)).sum();
    let what = format!(
        "and the loop's other data were copied for each of its runs, which took {} beside {} in its kernels",
        time(directive.variables.iter().map(|it| it.to_device.seconds + it.to_host.seconds).sum()),
        time(directive.kernels.iter().map(|kernel| kernel.seconds).sum())
    );
    let help = "keep the arrays on the device with `acc enter data`, or build with -foffload-memory=unified".into();
    let is_repeated = largest.to_device.count.max(largest.to_host.count) >= LEAST_REPEATS;
    (directive.directive == "do concurrent" && is_repeated)
        .then(|| directive.waste("copied-for-loop", largest, copied, what, help))
}

fn time(seconds: f64) -> String {
    format!("{:.1?}", Duration::from_secs_f64(seconds))
}

pub fn tables(profile: &Profile, out: &mut impl Write) -> io::Result<()> {
    let kernel_seconds = |directive: &Directive| directive.kernels.iter().map(|kernel| kernel.seconds).sum::<f64>();
    let cost = |directive: &Directive| directive.host_seconds.max(kernel_seconds(directive));
    let mut directives: Vec<_> = profile.directives.iter().collect();
    directives.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    let mut out = TabWriter::new(out);
    writeln!(out, "\nwhere\tdirective\thost time\tlaunches\tkernel time\tblocks x threads\tregisters")?;
    for directive in &directives {
        let mut start = format!("{}\t{}\t{}", directive.place(), directive.directive, time(directive.host_seconds));
        for kernel in directive.kernels.iter().filter(|kernel| kernel.launches > 0) {
            let (start, shape) = (std::mem::replace(&mut start, "\t\t".into()), kernel.shape);
            let size = format!("{} x {}", shape.blocks, shape.threads);
            writeln!(out, "{start}\t{}\t{}\t{size}\t{}", kernel.launches, time(kernel.seconds), shape.registers)?;
        }
        if directive.kernels.is_empty() {
            writeln!(out, "{start}\t-\t-\t-\t-")?;
        }
    }
    let variables = || directives.iter().flat_map(|&it| it.variables.iter().map(move |variable| (it, variable)));
    let copied = variables().map(|(it, variable)| (it, variable, [&variable.to_device, &variable.to_host]));
    let unlisted = traffic_table(&mut out, "to device\tcopies\tto host\tcopies", copied)?;
    let migrated = variables().map(|(it, data)| (it, data, [&data.migrated_to_device, &data.migrated_to_host]));
    traffic_table(&mut out, "migrated to device\ttimes\tof which returning\ttimes", migrated)?;
    if unlisted > 0 {
        writeln!(
            out,
            "\nnote: variables of at most {SCALAR_BYTES} bytes ({unlisted} of them) are listed only in the JSON"
        )?;
    }
    for waste in waste(profile) {
        let place = if waste.file.is_empty() { String::new() } else { format!("{}:{}: ", waste.file, waste.line) };
        writeln!(out, "\nwaste: {place}{} ({})\nhelp: {}", waste.message, ByteSize(waste.bytes), waste.help)?;
    }
    out.flush()
}

/// Returns how many variables it leaves out for being scalars.
fn traffic_table<'a>(
    out: &mut impl Write,
    headings: &str,
    rows: impl Iterator<Item = (&'a Directive, &'a Variable, [&'a Copies; 2])>,
) -> io::Result<usize> {
    let (mut rows, scalars): (Vec<_>, _) = rows
        .filter(|(.., sides)| sides.iter().any(|it| it.count > 0))
        .partition(|(.., sides)| sides.iter().any(|it| it.bytes > it.count * SCALAR_BYTES));
    rows.sort_by_key(|(.., [to, from])| std::cmp::Reverse(to.bytes + from.bytes));
    if !rows.is_empty() {
        writeln!(out, "\nwhere\tvariable\t{headings}\ttime")?;
    }
    for (directive, variable, sides) in rows {
        let [to, from] =
            sides.map(|it| if it.count == 0 { "-\t-".into() } else { format!("{}\t{}", ByteSize(it.bytes), it.count) });
        let name = if variable.name.is_empty() { format!("({})", directive.directive) } else { variable.name.clone() };
        writeln!(out, "{}\t{name}\t{to}\t{from}\t{}", directive.place(), time(sides[0].seconds + sides[1].seconds))?;
    }
    Ok(scalars.len())
}

pub fn summary(profile: &Profile, rank: Option<&str>) -> Value {
    const VERSION: u32 = 1;
    let variables = || profile.directives.iter().flat_map(|directive| &directive.variables);
    let kernels = || profile.directives.iter().flat_map(|directive| &directive.kernels);
    json!({
        "version": VERSION,
        "rank": rank.and_then(|rank| rank.parse::<u64>().ok()),
        "launches": kernels().map(|kernel| kernel.launches).sum::<u64>(),
        "kernel_seconds": kernels().fold(0.0, |sum, kernel| sum + kernel.seconds),
        "bytes_to_device": variables().map(|variable| variable.to_device.bytes).sum::<u64>(),
        "bytes_to_host": variables().map(|variable| variable.to_host.bytes).sum::<u64>(),
        "bytes_migrated": variables().map(|variable| variable.migrated_to_device.bytes).sum::<u64>(),
        "directives": profile.directives,
        "waste": waste(profile),
    })
}

/// The events of the Trace Event Format, which Perfetto opens.
pub fn timeline(profile: &Profile) -> impl Iterator<Item = Value> {
    let spans = profile.spans.as_deref().unwrap_or_default();
    let mut rows = BTreeMap::new();
    for span in spans {
        let next = rows.len() + 1;
        rows.entry(span.track).or_insert(next);
    }
    let title = |(track, row): (&Track, &usize)| {
        let name = match track {
            Track::Thread(thread) => format!("host thread {thread}"),
            Track::Stream { device, .. } => format!("device {device}, stream {row}"),
        };
        json!({"ph": "M", "name": "thread_name", "pid": profile.process, "tid": row, "args": {"name": name}})
    };
    let titles: Vec<_> = rows.iter().map(title).collect();
    titles.into_iter().chain(spans.iter().map(move |span| event(profile, span, rows[&span.track])))
}

fn event(profile: &Profile, span: &Span, row: usize) -> Value {
    let (Activity::Host(position)
    | Activity::Kernel(position, _)
    | Activity::Copy(position, ..)
    | Activity::Migration(position, _)) = span.activity;
    let directive = &profile.directives[position];
    let (category, name) = match span.activity {
        Activity::Host(_) => ("host", directive.directive.clone()),
        Activity::Kernel(..) => ("kernel", directive.place()),
        Activity::Migration(_, variable) => ("copy", format!("{} migrates", directive.variables[variable].name)),
        Activity::Copy(_, variable, direction) => {
            let side = if direction == Direction::ToDevice { "device" } else { "host" };
            ("copy", format!("{} to {side}", directive.variables[variable].name))
        }
    };
    let microseconds = |duration: Duration| duration.as_nanos() as f64 / 1e3;
    json!({
        "ph": "X", "cat": category, "name": name, "pid": profile.process, "tid": row,
        "ts": microseconds(span.start), "dur": microseconds(span.length), "args": {"where": directive.place()},
    })
}
