//! Gives a variable's device copy the result that a function computed on the device. `plugin/results.cc` says why.

use std::cell::{Cell, RefCell};

use super::Model;
use super::datum::{Items, Motion};
use super::item::Kind;
use crate::device;
use crate::host::HostRange;
use crate::queue::QueueName;
use crate::source::Source;

thread_local! {
    /// How many such calls this thread is in.
    static WATCHERS: Cell<usize> = const { Cell::new(0) };
    /// What has been copied back meanwhile, and from which device.
    static RETURNED: RefCell<Vec<(HostRange, usize)>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn note_return(host: HostRange, device: usize) {
    if WATCHERS.get() > 0 {
        RETURNED.with_borrow_mut(|all| all.push((host, device)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn heddle_watch_result() {
    WATCHERS.set(WATCHERS.get() + 1);
}

#[unsafe(no_mangle)]
extern "C" fn heddle_result_assigned(result: usize, variable: usize, bytes: usize) {
    WATCHERS.set(WATCHERS.get() - 1);
    let is_result = |&&(host, _): &&(HostRange, usize)| host == HostRange::new(result, bytes);
    let found = RETURNED.with_borrow(|all| all.iter().rfind(is_result).copied());
    if WATCHERS.get() == 0 {
        RETURNED.with_borrow_mut(Vec::clear);
    }
    let Some(context) = found.and_then(|(_, number)| device::in_use().find(|it| it.number == number)) else { return };
    let source = Source::routine("the assignment of a function's result");
    let items = Items::of(Kind::Data(Motion::TO), HostRange::new(variable, bytes));
    source.run(|| context.session(&source, QueueName::Private, |session| session.update(&items, Model::OpenAcc)));
}
