//! The calls that GCC makes of `target` directives.

use super::devices::{self, Executor};
use super::{overlap, tasks, teams};
use crate::device::Context;
use crate::error::Result;
use crate::host;
use crate::launch::{Call, Request};
use crate::libgomp::{Dependences, HOST_FALLBACK, HostFunction, LIBGOMP};
use crate::mapping::enter::Construct;
use crate::mapping::item::{Clauses, Kind, Motion};
use crate::mapping::{Frames, Items, Model};
use crate::queue::QueueName;
use crate::session::Session;
use crate::source::Source;

const NOWAIT: u32 = 1;
const EXIT_DATA: u32 = 2;

thread_local!(static DATA_REGIONS: Frames = const { Frames::new() });

/// The device and the items, or `None` for the host.
fn prepare(source: &Source, device: i32, clauses: Clauses) -> Option<(&'static Context, Items)> {
    source.run(|| {
        let Executor::Device(context) = devices::for_directive(device)? else { return Ok(None) };
        if (LIBGOMP.in_parallel)() != 0 {
            context.expect_sharing();
        }
        Ok(Some((context, clauses.items()?)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_ext(
    device: i32,
    function: HostFunction,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: Dependences,
    arguments: *const isize,
) {
    let source = Source::directive("omp target", kinds);
    let Some((context, mut items)) = prepare(&source, device, Clauses { count, addresses, sizes, kinds }) else {
        if tasks::are_unknown(dependences) {
            tasks::wait_for_unknown(dependences);
        }
        overlap::complete_predecessors(dependences);
        // libgomp would read the caller's temporaries after it has returned.
        let flags = flags & !NOWAIT;
        // SAFETY: the arguments are GCC's own.
        return unsafe {
            (LIBGOMP.target)(HOST_FALLBACK, function, count, addresses, sizes, kinds, flags, dependences, arguments)
        };
    };
    privatize_bounds(&source, &mut items);
    let nowait = flags & NOWAIT != 0 && !may_return_to_dead_frame(context, &items);
    // SAFETY: as above.
    let request = unsafe { request(context, arguments) };
    let call = move |items| Call { host_function: function as usize, items, model: Model::OpenMp, request };
    if nowait && overlap::is_possible() {
        return overlap::start(context, &source, &call(items), dependences);
    }
    if tasks::are_unknown(dependences) {
        tasks::wait_for_unknown(dependences);
        return source.run(|| context.run_region(&source, QueueName::Private, &call(items)));
    }
    let may_start_later = nowait || !dependences.is_null();
    let captured = may_start_later.then(|| tasks::capture(&mut items.slots));
    tasks::schedule(nowait, dependences, move || {
        source.run(|| context.run_region(&source, QueueName::Private, &call(items)));
        drop(captured);
    });
}

/// Whether the region copies back a local variable that the programmer may not know of, and so may not wait for
/// before the procedure returns: the index of a `simd` loop, say, or an array that no clause names.
fn may_return_to_dead_frame(context: &Context, items: &Items) -> bool {
    const SCALAR_BYTES: usize = 16;
    items.data.iter().any(|datum| {
        datum.motion.from
            && (datum.motion.implicit || datum.span().len() <= SCALAR_BYTES)
            && host::is_on_stack(datum.span().start)
            && context.state.lock().unwrap().table.find(datum.span()).is_none()
    })
}

/// gfortran maps the temporaries that hold an array's bounds, which have no names and die with their procedure. The
/// plugin passes them by value, but that of the first release did not.
fn privatize_bounds(source: &Source, items: &mut Items) {
    items.data.retain(|datum| {
        let is_bound = datum.is_decoded
            && datum.motion == Motion { implicit: true, partial: true, ..Motion::TO }
            && datum.span().len() <= size_of::<i64>()
            && source.site().is_some_and(|site| site.names.get(datum.name).is_some_and(String::is_empty));
        if is_bound {
            items.slots[datum.name].kind = Kind::Firstprivate;
        }
        !is_bound
    });
}

/// # Safety
/// `arguments` must be null, or the list that GCC passes to `GOMP_target_ext`.
unsafe fn request(context: &Context, mut arguments: *const isize) -> Request {
    const DEVICE: isize = 0x7f;
    const VALUE_FOLLOWS: isize = 0x80;
    const NUM_TEAMS: isize = 1;
    const THREAD_LIMIT: isize = 2;
    let mut next = || {
        // SAFETY: the caller's promise; reading stops at the 0 that ends the list.
        let word = unsafe { arguments.as_ref() }.copied();
        arguments = arguments.wrapping_add(1);
        word.unwrap_or(0)
    };
    let (mut teams, mut threads) = (0, 0);
    while let Some(tag) = Some(next()).filter(|&tag| tag != 0) {
        let value = if tag & VALUE_FOLLOWS != 0 { next() } else { tag >> 16 };
        match (tag & DEVICE, (tag >> 8) & 0xff) {
            (0, NUM_TEAMS) => teams = value,
            (0, THREAD_LIMIT) => threads = value,
            _ => {}
        }
    }
    let or_setting = |value: isize, of_device: u32, setting: extern "C" fn() -> i32| match value {
        1.. => value.min(i32::MAX as isize) as u32,
        _ if of_device != 0 => of_device,
        _ => setting().max(0) as u32,
    };
    Request {
        teams: or_setting(teams, context.defaults.teams, teams::omp_get_max_teams),
        threads: or_setting(threads, context.defaults.threads, teams::omp_get_teams_thread_limit),
        lanes: 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_target_data_ext(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
) {
    let (source, clauses) = (Source::directive("omp target data", kinds), Clauses { count, addresses, sizes, kinds });
    let region = prepare(&source, device, clauses).map(|(context, items)| {
        let begin = |session: &mut Session| session.begin_data_region(clauses, &items, Model::OpenMp);
        (context, source.clone(), source.run(|| context.session(&source, QueueName::Private, begin)))
    });
    DATA_REGIONS.with(|regions| regions.push(region));
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_target_end_data() {
    if let Some((context, source, mapped)) = DATA_REGIONS.with(Frames::pop) {
        // Programs that GCC built get away without a `taskwait` here.
        overlap::complete_all();
        source.run(|| context.cleanup(&source, QueueName::Private, |session| session.unmap(mapped)));
    }
}

fn standalone(
    source: Source,
    device: i32,
    clauses: Clauses,
    flags: u32,
    dependences: Dependences,
    work: fn(&mut Session, &Items) -> Result<()>,
) {
    let Some((context, mut items)) = prepare(&source, device, clauses) else {
        // On the host only the dependences matter.
        return if !dependences.is_null() {
            tasks::schedule(flags & NOWAIT != 0, dependences, || ())
        };
    };
    if flags & NOWAIT != 0 && flags & EXIT_DATA == 0 {
        // Each region that needs them maps them again.
        tasks::temporaries(&items.slots).into_iter().for_each(|slot| items.slots[slot].address = 0);
    }
    tasks::schedule(flags & NOWAIT != 0, dependences, move || {
        source.run(|| context.cleanup(&source, QueueName::Private, |session| work(session, &items)))
    });
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_target_update_ext(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: Dependences,
) {
    let (source, clauses) = (Source::directive("omp target update", kinds), Clauses { count, addresses, sizes, kinds });
    standalone(source, device, clauses, flags, dependences, |session, items| session.update(items, Model::OpenMp));
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_target_enter_exit_data(
    device: i32,
    count: usize,
    addresses: *mut usize,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    dependences: Dependences,
) {
    let clauses = Clauses { count, addresses, sizes, kinds };
    if flags & EXIT_DATA != 0 {
        let source = Source::directive("omp target exit data", kinds);
        if flags & NOWAIT == 0 && dependences.is_null() {
            overlap::complete_all();
        }
        standalone(source, device, clauses, flags, dependences, |session, items| {
            session.exit_data(items, Model::OpenMp)
        });
    } else {
        let source = Source::directive("omp target enter data", kinds);
        standalone(source, device, clauses, flags, dependences, |session, items| {
            session.map(items, Model::OpenMp, Construct::Dynamic).map(drop)
        });
    }
}
