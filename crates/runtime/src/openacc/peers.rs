//! Copies between the devices' versions of mapped data.

use super::{ASYNC_SYNC, devices, queues};
use crate::error::{Result, error};
use crate::host::HostRange;
use crate::queue::QueueName;
use crate::session::Session;
use crate::source::Source;

#[unsafe(no_mangle)]
pub extern "C" fn acc_memcpy_d2d(to: usize, from: usize, bytes: usize, to_device: i32, from_device: i32) {
    acc_memcpy_d2d_async(to, from, bytes, to_device, from_device, ASYNC_SYNC);
}

/// `queue` is one of the source's. Between two devices the copy goes through the host, which waits for it.
#[unsafe(no_mangle)]
pub extern "C" fn acc_memcpy_d2d_async(
    to: usize,
    from: usize,
    bytes: usize,
    to_device: i32,
    from_device: i32,
    queue: i32,
) {
    if bytes == 0 {
        return;
    }
    let (source, to, from) =
        (Source::routine("acc_memcpy_d2d"), HostRange::new(to, bytes), HostRange::new(from, bytes));
    source.run(|| {
        let (Some(target), Some(origin)) = (devices::numbered(to_device)?, devices::numbered(from_device)?) else {
            to.store(from.bytes());
            return Ok(());
        };
        if to_device == from_device {
            return origin.session(&source, queues::name(queue)?, |session| {
                let (to, from) = (address_of(session, to)?, address_of(session, from)?);
                session.copy_for_program(to, from, bytes)
            });
        }
        let mut contents = vec![0; bytes];
        let buffer = HostRange::of_mut(&mut contents);
        origin.session(&source, queues::name(queue)?, |session| {
            let from = address_of(session, from)?;
            session.download_for_program(buffer, from)?;
            session.wait()
        })?;
        target.session(&source, QueueName::Default, |session| {
            let to = address_of(session, to)?;
            session.upload_for_program(to, buffer)?;
            session.wait()
        })
    });
}

fn address_of(session: &mut Session, host: HostRange) -> Result<u64> {
    let is_present = crate::unified::is_on() || session.state.table.containing(host).is_some();
    let address = session.device_address(host.start)?.filter(|_| is_present);
    address.ok_or_else(|| error!("the data ({host}) is not present on device {}", session.context.number))
}
