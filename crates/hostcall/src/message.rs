//! Reads whole messages, and acts on them.

use std::ffi::CString;
use std::sync::Arc;

use crate::fortran::{self, Libgfortran};
use crate::host_region::{self, HostRegions};
use crate::no_device_code;
use crate::print::{self, Stream};
use crate::stop::{Stop, StopCode};

const PRINT: u64 = 1;
const WARNING: u64 = 2;
const HEAP_FULL: u64 = 3;
const FORTRAN_WRITE: u64 = 4;
const PLAN_HOST_REGION: u64 = 5;
const RUN_HOST_REGION: u64 = 6;
const EXIT: u64 = 16;
const ABORT: u64 = 17;
const ASSERTION: u64 = 18;
const FAULT: u64 = 19;
const STACK_OVERFLOW: u64 = 20;
const STOP_CODE: u64 = 21;
const STOP_TEXT: u64 = 22;
const FORTRAN_ERROR: u64 = 23;
const NO_DEVICE_CODE: u64 = 24;

/// What is left of a message. Reading past its end gives `None`.
pub struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    pub fn int(&mut self) -> Option<i32> {
        Some(self.word()? as i32)
    }

    fn flag(&mut self) -> Option<bool> {
        Some(self.word()? != 0)
    }

    pub fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.word()? as usize;
        self.0.split_off(..length.checked_next_multiple_of(8)?)?.get(..length)
    }

    pub fn c_string(&mut self) -> Option<CString> {
        CString::new(self.text()?).ok()
    }

    pub fn string(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(self.text()?).into_owned())
    }
}

/// A text as a reply carries it.
pub fn text_words(text: &[u8]) -> Vec<u64> {
    let words = text.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    std::iter::once(text.len() as u64).chain(words).collect()
}

#[derive(Default)]
pub struct Handler {
    pub host_regions: Option<Arc<dyn HostRegions>>,
    /// The first reason to end the program.
    stop: Option<Stop>,
    reported_full_heap: bool,
    unflushed_streams: Vec<Stream>,
    unflushed_units: Vec<i32>,
}

impl Handler {
    pub fn take_stop(&mut self) -> Option<Stop> {
        self.stop.take()
    }

    /// Returns the reply, for a device that waits for one.
    pub fn handle(&mut self, message: &[u8]) -> Vec<u64> {
        self.act(&mut Fields(message)).unwrap_or_else(|| {
            self.end_with(Stop::Fault("the device sent a message that this version of Heddle cannot read".into()));
            vec![]
        })
    }

    /// Shows the output so far, so that a kernel that hangs or is killed has still been heard.
    pub fn flush(&mut self) {
        self.unflushed_streams.drain(..).for_each(Stream::flush);
        for unit in self.unflushed_units.drain(..) {
            Libgfortran::get().inspect(|library| library.flush(unit)).ok();
        }
    }

    fn end_with(&mut self, stop: Stop) {
        self.stop.get_or_insert(stop);
    }

    fn act(&mut self, fields: &mut Fields) -> Option<Vec<u64>> {
        match fields.word()? {
            PRINT => return self.print(fields),
            FORTRAN_WRITE => return self.write(fields),
            PLAN_HOST_REGION => {
                return host_region::plan(self.host_regions.as_deref()?, fields).map(|it| self.reply(it));
            }
            RUN_HOST_REGION => return host_region::run(self.host_regions.as_deref()?, fields).map(|it| self.reply(it)),
            WARNING => print::say(&format!("warning: {}", fields.string()?)),
            HEAP_FULL => self.report_full_heap(fields.word()?, fields.word()?),
            kind => self.end_with(read_stop(kind, fields)?),
        }
        Some(vec![])
    }

    /// Its first word tells the device whether to go on.
    fn reply(&mut self, outcome: Result<Vec<u64>, String>) -> Vec<u64> {
        match outcome {
            Ok(words) => [vec![1], words].concat(),
            Err(text) => {
                self.end_with(Stop::Fault(text));
                vec![0]
            }
        }
    }

    fn print(&mut self, fields: &mut Fields) -> Option<Vec<u64>> {
        let destination = fields.word()?;
        let text = print::format(fields)?;
        if destination == print::NO_STREAM {
            return Some(text_words(&text));
        }
        match Stream::named(destination) {
            Some(stream) => {
                stream.write(&text);
                remember(&mut self.unflushed_streams, stream);
            }
            None => self.end_with(Stop::Fault("the device can print only to stdout and stderr".into())),
        }
        Some(vec![text.len() as u64])
    }

    fn write(&mut self, fields: &mut Fields) -> Option<Vec<u64>> {
        let statement = fortran::Statement::read(fields)?;
        if let Some(unit) = statement.external_unit() {
            remember(&mut self.unflushed_units, unit);
        }
        let outcome = statement.replay();
        if let Some(stop) = outcome.unhandled_error {
            self.end_with(stop);
        }
        Some(outcome.reply)
    }

    fn report_full_heap(&mut self, wanted: u64, heap: u64) {
        if !std::mem::replace(&mut self.reported_full_heap, true) {
            print::say(&format!(
                "warning: the device heap of {heap} bytes has no room for {wanted} more\n\
                 help: set HEDDLE_HEAP_SIZE to a larger size, such as {}M",
                heap.saturating_add(wanted).div_ceil(1 << 20) * 4
            ));
        }
    }
}

fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn read_stop(kind: u64, fields: &mut Fields) -> Option<Stop> {
    Some(match kind {
        EXIT => Stop::Exit(fields.int()?),
        ABORT => Stop::Abort,
        ASSERTION => Stop::Assertion {
            line: fields.int()?,
            file: fields.string()?,
            function: fields.string()?,
            condition: fields.string()?,
        },
        FAULT => Stop::Fault(fields.string()?),
        NO_DEVICE_CODE => Stop::Fault(no_device_code::explain(fields.word()?, &fields.string()?, fields.string()?)),
        STACK_OVERFLOW => Stop::StackOverflow { stack_bytes: fields.word()?, frame: fields.string()? },
        STOP_CODE | STOP_TEXT => Stop::Statement {
            is_error: fields.flag()?,
            quiet: fields.flag()?,
            code: match kind {
                STOP_CODE => StopCode::Number(fields.int()?),
                _ => StopCode::Text(fields.text().map(<[u8]>::to_vec)),
            },
        },
        FORTRAN_ERROR => Stop::FortranError {
            from_system: fields.flag()?,
            source: fields.c_string()?,
            text: CString::new(print::format(fields)?).ok()?,
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(words: &[u64]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn a_short_or_unknown_message_is_a_fault() {
        let assertion = [vec![ASSERTION, 3], text_words(b"a.c"), text_words(b"f"), text_words(b"n > 0")].concat();
        let short = (0..assertion.len()).map(|length| &assertion[..length]);
        for message in short.chain([&[999][..], &[FAULT, u64::MAX]]) {
            let mut handler = Handler::default();
            handler.handle(&bytes(message));
            assert!(matches!(handler.take_stop(), Some(Stop::Fault(text)) if text.contains("cannot read")));
        }
    }

    #[test]
    fn the_first_stop_wins() {
        let mut handler = Handler::default();
        handler.handle(&bytes(&[EXIT, 3]));
        handler.handle(&bytes(&[ABORT]));
        assert_eq!(handler.take_stop(), Some(Stop::Exit(3)));
    }
}
