//! The calls that GCC makes of OpenACC's directives.

use super::queues::{self, Awaited};
use super::variadic::{OnStack, variadic};
use super::{ASYNC_SYNC, devices};
use crate::device::Context;
use crate::error::{Result, error};
use crate::launch::{Call, Request};
use crate::libgomp::HostFunction;
use crate::mapping::datum::{Action, Datum};
use crate::mapping::enter::Construct;
use crate::mapping::item::{Clauses, Kind};
use crate::mapping::{Frames, Items, Model};
use crate::session::Session;
use crate::settings::SETTINGS;
use crate::source::Source;

thread_local!(static DATA_REGIONS: Frames = const { Frames::new() });

pub fn in_data_region() -> bool {
    !DATA_REGIONS.with(Frames::is_empty)
}

/// GCC inverts the flags. The lowest says that an `if` clause is false.
fn device(inverted_flags: i32) -> Result<Option<&'static Context>> {
    if inverted_flags & 1 == 0 { Ok(None) } else { devices::current() }
}

/// The tagged arguments of a compute construct.
struct Options {
    dimensions: [u32; 3],
    queue: i32,
    waits: Vec<i32>,
}

impl Options {
    /// # Safety
    /// The arguments must be those that GCC passes to `GOACC_parallel_keyed`.
    unsafe fn read(mut arguments: OnStack) -> Result<Options> {
        const DIMENSIONS: u32 = 0x1000;
        const ASYNC: u32 = 0x2000;
        const WAIT: u32 = 0x3000;
        const QUEUE_FOLLOWS: u32 = 0xffff;
        // SAFETY: the caller's promise; each tag says how many values follow, and 0 ends the list.
        let mut next = || unsafe { arguments.take() };
        let [_, workers, lanes] = SETTINGS.acc_dimensions;
        let mut options = Options { dimensions: [0, workers, lanes], queue: ASYNC_SYNC, waits: vec![] };
        while let tag @ 1.. = next() as u32 {
            match (tag >> 16, tag & 0xffff) {
                (DIMENSIONS, levels) => {
                    for level in (0..3).filter(|level| levels >> level & 1 != 0) {
                        options.dimensions[level] = next().max(0) as u32;
                    }
                }
                (ASYNC, QUEUE_FOLLOWS) => options.queue = next(),
                (ASYNC, queue) => options.queue = queue as i32,
                (WAIT, count) => options.waits.extend((0..count).map(|_| next())),
                _ => return Err(error!("launch option {tag:#x} is unknown").help("upgrade Heddle")),
            }
        }
        Ok(options)
    }
}

variadic!(GOACC_parallel_keyed => compute);

unsafe extern "C" fn compute(
    flags: i32,
    function: HostFunction,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    rest: OnStack,
) {
    let source = Source::directive("acc parallel", kinds);
    // SAFETY: GCC made the call.
    let Options { dimensions: [teams, threads, lanes], queue, waits } = source.run(|| unsafe { Options::read(rest) });
    let Some(context) = source.run(|| device(flags)) else {
        // SAFETY: this is how the host's version of a region is called.
        return devices::on_host(|| unsafe { function(addresses.cast()) });
    };
    source.run(|| {
        queues::wait(context, &source, queue, Awaited::of_clause(&waits))?;
        let (items, request) = (Clauses { count, addresses, sizes, kinds }.items()?, Request { teams, threads, lanes });
        let call = Call { host_function: function as usize, items, model: Model::OpenAcc, request };
        context.run_region(&source, queues::name(queue)?, &call)
    });
}

#[unsafe(no_mangle)]
extern "C" fn GOACC_data_start(
    flags: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
) {
    let (source, clauses) = (Source::directive("acc data", kinds), Clauses { count, addresses, sizes, kinds });
    let region = source.run(|| {
        let Some(context) = device(flags)? else { return Ok(None) };
        let items = clauses.items()?;
        let queue = queues::name(items.queue.unwrap_or(ASYNC_SYNC))?;
        let begin = |session: &mut Session| session.begin_data_region(clauses, &items, Model::OpenAcc);
        Ok(Some((context, source.clone(), context.session(&source, queue, begin)?)))
    });
    DATA_REGIONS.with(|regions| regions.push(region));
}

#[unsafe(no_mangle)]
extern "C" fn GOACC_data_end() {
    if let Some((context, source, mapped)) = DATA_REGIONS.with(Frames::pop) {
        source.run(|| {
            context.cleanup(&source, queues::name(mapped.queue.unwrap_or(ASYNC_SYNC))?, |session| session.unmap(mapped))
        });
    }
}

/// Exports a directive whose arguments end with `async` and a counted list of queues to wait for.
macro_rules! standalone {
    ($name:ident => $function:ident, $directive:literal, $work:expr) => {
        variadic!($name => $function);

        unsafe extern "C" fn $function(
            flags: i32,
            count: usize,
            addresses: *mut usize,
            sizes: *const usize,
            kinds: *const u16,
            queue: i32,
            mut rest: OnStack,
        ) {
            // SAFETY: GCC passes the count, and then that many.
            let waits: Vec<_> = unsafe { (0..rest.take()).map(|_| rest.take()).collect() };
            let clauses = Clauses { count, addresses, sizes, kinds };
            run_standalone(&Source::directive($directive, kinds), flags, clauses, queue, &waits, $work);
        }
    };
}

standalone!(GOACC_enter_data => enter_data, "acc enter data", enter);
standalone!(GOACC_exit_data => exit_data, "acc exit data", |session, items| session.exit_data(items, Model::OpenAcc));
standalone!(GOACC_update => update, "acc update", |session, items| session.update(items, Model::OpenAcc));

fn run_standalone(
    source: &Source,
    flags: i32,
    clauses: Clauses,
    queue: i32,
    waits: &[i32],
    work: fn(&mut Session, &Items) -> Result<()>,
) {
    source.run(|| {
        let Some(context) = device(flags)? else { return Ok(()) };
        queues::wait(context, source, queue, Awaited::of_clause(waits))?;
        context.cleanup(source, queues::name(queue)?, |session| work(session, &clauses.items()?))
    });
}

fn enter(session: &mut Session, items: &Items) -> Result<()> {
    session.map(items, Model::OpenAcc, Construct::Dynamic).map(drop)
}

/// Called at the start and at the end of a C or C++ function that has `declare` directives.
#[unsafe(no_mangle)]
extern "C" fn GOACC_declare(flags: i32, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16) {
    let (source, clauses) = (Source::directive("acc declare", kinds), Clauses { count, addresses, sizes, kinds });
    run_standalone(&source, flags, clauses, ASYNC_SYNC, &[], |session, items| {
        let only = |is_wanted: &dyn Fn(&Datum) -> bool| {
            let data = items.data.iter().filter(|datum| datum.action == Action::Map && is_wanted(datum));
            Items { data: data.cloned().collect(), ..Items::default() }
        };
        let ends =
            |datum: &Datum| datum.motion.from || matches!(items.slots[datum.name].kind, Kind::Release | Kind::Delete);
        let absent = |datum: &Datum| session.state.table.containing(datum.span()).is_none();
        // GCC undoes neither `present` nor a `create` of what is there already.
        let entering = only(&|datum| !ends(datum) && (datum.motion.to || datum.motion.forced || absent(datum)));
        let leaving = only(&ends);
        enter(session, &entering)?;
        session.exit_data(&leaving, Model::OpenAcc)
    });
}

variadic!(GOACC_wait => wait);

unsafe extern "C" fn wait(queue: i32, count: i32, a: i32, b: i32, c: i32, d: i32, mut rest: OnStack) {
    // SAFETY: GCC passes `count` queues, the first four of them in registers.
    let all = [a, b, c, d].into_iter().chain(std::iter::repeat_with(|| unsafe { rest.take() }));
    let waits: Vec<_> = all.take(count as usize).collect();
    let awaited = if waits.is_empty() { Awaited::All } else { Awaited::of_clause(&waits) };
    queues::wait_on_current_device(&Source::directive("acc wait", std::ptr::null()), queue, awaited);
}
