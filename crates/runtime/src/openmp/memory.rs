//! The `omp_target_*` routines. Fortran binds to the same names.

use libc::EINVAL;

use super::devices::{self, Executor};
use super::{overlap, tasks};
use crate::error::Result;
use crate::host::{self, HostRange};
use crate::mapping::table::Tenure;
use crate::memory::pool::ALIGNMENT;
use crate::queue::QueueName;
use crate::session::Session;
use crate::source::Source;
use crate::unified;
use crate::unified::heap::{self, Kind};

/// Copies between two devices go through a host buffer of this size.
const RELAY_BYTES: usize = 32 << 20;

/// Does a routine's work on the host or on a device. `failure` is its answer if there is no such device.
fn routine<T>(
    name: &'static str,
    number: i32,
    failure: T,
    on_host: impl FnOnce() -> T,
    on_device: impl FnOnce(&mut Session) -> Result<T>,
) -> T {
    let source = Source::routine(name);
    source.run(|| match devices::for_routine(number)? {
        Some(Executor::Host) => Ok(on_host()),
        Some(Executor::Device(context)) => context.session(&source, QueueName::Private, on_device),
        None => Ok(failure),
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_alloc(bytes: usize, number: i32) -> u64 {
    if bytes == 0 {
        return 0;
    }
    // With unified shared memory, OpenMP 5.0 lets the host use what this allocates.
    let on_device = |session: &mut Session| match unified::is_on() {
        true => Ok(heap::allocate(Kind::Managed, bytes, ALIGNMENT as usize, false).unwrap_or(0) as u64),
        false => session.allocate_for_program(bytes),
    };
    routine("omp_target_alloc", number, 0, || host::allocate(bytes), on_device)
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_free(address: u64, number: i32) {
    let source = Source::routine("omp_target_free");
    overlap::complete_all();
    source.run(|| match devices::for_routine(number)?.filter(|_| address != 0) {
        Some(Executor::Host) => {
            host::free(address);
            Ok(())
        }
        Some(Executor::Device(context)) => {
            context.cleanup(&source, QueueName::Private, |session| session.free_for_program(address))
        }
        None => Ok(()),
    });
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_present(address: usize, number: i32) -> i32 {
    let is_mapped = |session: &mut Session| Ok(unified::is_on() || session.state.table.holding(address).is_some());
    (address == 0 || routine("omp_target_is_present", number, false, || true, is_mapped)).into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_accessible(address: usize, bytes: usize, number: i32) -> i32 {
    let is_known = |session: &mut Session| {
        let is_hosts = unified::reaches_all_memory()? && address != 0;
        Ok(is_hosts || session.check_device_range(address as u64, bytes).is_ok())
    };
    routine("omp_target_is_accessible", number, false, || true, is_known).into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_mapped_ptr(address: usize, number: i32) -> u64 {
    let translate = |session: &mut Session| Ok(session.device_address(address)?.unwrap_or(0));
    routine("omp_get_mapped_ptr", number, 0, || address as u64, translate)
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_associate_ptr(start: usize, device: u64, bytes: usize, offset: u64, number: i32) -> i32 {
    let (host, device) = (HostRange::new(start, bytes), device.wrapping_add(offset));
    routine(
        "omp_target_associate_ptr",
        number,
        EINVAL,
        || EINVAL,
        |session| {
            let table = &session.state.table;
            match table.find(host).map(|id| &table[id]) {
                Some(mapping) if mapping.host.contains(host) && mapping.translate(start).value == device => Ok(0),
                Some(_) => Ok(EINVAL),
                None => session.associate(host, device).map(|()| 0),
            }
        },
    )
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_disassociate_ptr(start: usize, number: i32) -> i32 {
    routine(
        "omp_target_disassociate_ptr",
        number,
        EINVAL,
        || EINVAL,
        |session| {
            let table = &session.state.table;
            match table
                .target_of(start)
                .filter(|&id| table[id].tenure == Tenure::Associated && table[id].host.start == start)
            {
                Some(id) => session.remove_mapping(id).map(|()| 0),
                None => Ok(EINVAL),
            }
        },
    )
}

/// Equal runs of bytes to copy, by their destinations and sources.
struct Rows {
    bytes: usize,
    starts: Vec<(usize, usize)>,
}

impl Rows {
    /// Returns the routine's status.
    fn copy(&self, name: &'static str, to: i32, from: i32) -> i32 {
        let source = Source::routine(name);
        source.run(|| match (devices::for_routine(to)?, devices::for_routine(from)?) {
            (Some(to), Some(from)) if self.bytes > 0 => self.copy_between(&source, to, from).map(|()| 0),
            (Some(_), Some(_)) => Ok(0),
            _ => Ok(EINVAL),
        })
    }

    fn copy_between(&self, source: &Source, to: Executor, from: Executor) -> Result<()> {
        let (bytes, mut starts) = (self.bytes, self.starts.iter().copied());
        let host = |start| HostRange::new(start, bytes);
        match (to, from) {
            (Executor::Host, Executor::Host) => starts.for_each(|(to, from)| host(to).store(host(from).bytes())),
            (Executor::Device(context), Executor::Host) => context.session(source, QueueName::Private, |session| {
                starts.try_for_each(|(to, from)| session.upload_for_program(to as u64, host(from)))
            })?,
            (Executor::Host, Executor::Device(context)) => context.session(source, QueueName::Private, |session| {
                starts.try_for_each(|(to, from)| session.download_for_program(host(to), from as u64))
            })?,
            (Executor::Device(context), Executor::Device(other)) if context.number == other.number => {
                context.session(source, QueueName::Private, |session| {
                    starts.try_for_each(|(to, from)| session.copy_for_program(to as u64, from as u64, bytes))
                })?
            }
            _ => self.relay(source, to, from)?,
        }
        Ok(())
    }

    fn relay(&self, source: &Source, destination: Executor, origin: Executor) -> Result<()> {
        let mut buffer = vec![0; self.bytes.min(RELAY_BYTES)];
        let relay = buffer.as_mut_ptr() as usize;
        for &(to, from) in &self.starts {
            for offset in (0..self.bytes).step_by(RELAY_BYTES) {
                let bytes = RELAY_BYTES.min(self.bytes - offset);
                Rows { bytes, starts: vec![(relay, from + offset)] }.copy_between(source, Executor::Host, origin)?;
                Rows { bytes, starts: vec![(to + offset, relay)] }.copy_between(source, destination, Executor::Host)?;
            }
        }
        Ok(())
    }
}

/// One side of a rectangular copy.
struct Array<'a> {
    start: usize,
    offsets: &'a [usize],
    dimensions: &'a [usize],
}

impl Array<'_> {
    /// The addresses of the rows, or `None` if one overflows.
    fn rows(&self, element: usize, volume: &[usize], outer: usize) -> Option<Vec<usize>> {
        let mut positions = vec![0usize];
        for (level, (&offset, &dimension)) in self.offsets.iter().zip(self.dimensions).enumerate() {
            let count = if level < outer { volume[level] } else { 1 };
            let firsts = positions.iter().map(|position| position.checked_mul(dimension)?.checked_add(offset));
            let runs = firsts.map(|first| Some(first?..first?.checked_add(count)?));
            positions = runs.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        }
        positions.into_iter().map(|position| position.checked_mul(element)?.checked_add(self.start)).collect()
    }
}

fn rectangle(to: Array, from: Array, element: usize, volume: &[usize]) -> Option<Rows> {
    // Inner dimensions that are copied whole join into one row.
    let is_whole = |&level: &usize| volume[level] == to.dimensions[level] && volume[level] == from.dimensions[level];
    let outer = volume.len().checked_sub(1)? - (1..volume.len()).rev().take_while(is_whole).count();
    let bytes = volume[outer..].iter().try_fold(element, |bytes, &count| bytes.checked_mul(count))?;
    Some(Rows {
        bytes,
        starts: to.rows(element, volume, outer)?.into_iter().zip(from.rows(element, volume, outer)?).collect(),
    })
}

/// Runs the work of an `_async` routine as a task that depends on these depend objects.
///
/// # Safety
/// `objects` must point to `count` of them.
unsafe fn in_task(count: i32, objects: *const [usize; 2], work: impl FnOnce() + 'static) {
    let count = count.max(0) as usize;
    // libgomp's list: 0, the total, the numbers of three plain kinds, and then the objects.
    let list: Vec<_> =
        [0, count, 0, 0, 0].into_iter().chain((0..count).map(|at| objects.wrapping_add(at) as usize)).collect();
    tasks::schedule(true, if count == 0 { std::ptr::null() } else { list.as_ptr() }, work);
}

/// An `_async` routine can report only what is known before its task runs.
fn status_of_devices(name: &'static str, numbers: [i32; 2]) -> i32 {
    let exists = |number| Source::routine(name).run(|| devices::for_routine(number)).is_some();
    if numbers.into_iter().all(exists) { 0 } else { EINVAL }
}

fn line(to: usize, from: usize, bytes: usize, to_offset: usize, from_offset: usize) -> Rows {
    Rows { bytes, starts: vec![(to.wrapping_add(to_offset), from.wrapping_add(from_offset))] }
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_memcpy(
    to: usize,
    from: usize,
    bytes: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: i32,
    from_device: i32,
) -> i32 {
    line(to, from, bytes, to_offset, from_offset).copy("omp_target_memcpy", to_device, from_device)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy_async(
    to: usize,
    from: usize,
    bytes: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: i32,
    from_device: i32,
    count: i32,
    objects: *const [usize; 2],
) -> i32 {
    let (name, rows) = ("omp_target_memcpy_async", line(to, from, bytes, to_offset, from_offset));
    // SAFETY: the routine's contract.
    unsafe { in_task(count, objects, move || _ = rows.copy(name, to_device, from_device)) };
    status_of_devices(name, [to_device, from_device])
}

/// Defines a rectangular copy, which ends with the parameters in brackets.
macro_rules! rectangular_copy {
    ($name:ident [$($more:tt)*] |$rows:ident, $to_device:ident, $from_device:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            to: usize,
            from: usize,
            element: usize,
            rank: i32,
            volume: *const usize,
            to_offsets: *const usize,
            from_offsets: *const usize,
            to_dimensions: *const usize,
            from_dimensions: *const usize,
            $to_device: i32,
            $from_device: i32,
            $($more)*
        ) -> i32 {
            if to == 0 && from == 0 {
                return i32::MAX;
            }
            // SAFETY: the routine's contract gives each array `rank` elements.
            let array = |start| unsafe { host::array(start, rank.max(0) as usize) };
            let to = Array { start: to, offsets: array(to_offsets), dimensions: array(to_dimensions) };
            let from = Array { start: from, offsets: array(from_offsets), dimensions: array(from_dimensions) };
            let Some($rows) = rectangle(to, from, element, array(volume)) else { return EINVAL };
            $body
        }
    };
}

rectangular_copy!(omp_target_memcpy_rect [] |rows, to, from| rows.copy("omp_target_memcpy_rect", to, from));
rectangular_copy!(omp_target_memcpy_rect_async [count: i32, objects: *const [usize; 2]] |rows, to, from| {
    let name = "omp_target_memcpy_rect_async";
    // SAFETY: the routine's contract.
    unsafe { in_task(count, objects, move || _ = rows.copy(name, to, from)) };
    status_of_devices(name, [to, from])
});

#[unsafe(no_mangle)]
extern "C" fn omp_target_memset(start: usize, value: i32, bytes: usize, number: i32) -> usize {
    if bytes > 0 {
        routine(
            "omp_target_memset",
            number,
            (),
            || HostRange::new(start, bytes).fill(value as u8),
            |session| {
                session.check_device_range(start as u64, bytes)?;
                session.fill(start as u64, value as u8, bytes)
            },
        );
    }
    start
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset_async(
    start: usize,
    value: i32,
    bytes: usize,
    number: i32,
    count: i32,
    objects: *const [usize; 2],
) -> usize {
    // SAFETY: the routine's contract.
    unsafe { in_task(count, objects, move || _ = omp_target_memset(start, value, bytes, number)) };
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_inner_dimensions_join_into_one_row() {
        let to = Array { start: 1000, offsets: &[0, 1, 0], dimensions: &[2, 3, 4] };
        let from = Array { start: 0, offsets: &[1, 0, 0], dimensions: &[3, 5, 4] };
        let rows = rectangle(to, from, 2, &[2, 2, 4]).unwrap();
        assert_eq!((rows.bytes, rows.starts), (16, vec![(1008, 40), (1032, 80)]));
    }
}
