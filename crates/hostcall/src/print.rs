//! `printf` by the host's C library, into the host's own streams.

use std::ffi::{CString, c_int};

use libc::FILE;

use crate::message::Fields;

const OUTPUT_STREAM: u64 = 1;
const ERROR_STREAM: u64 = 2;
/// The device wants the text back.
pub const NO_STREAM: u64 = 3;

const INTEGER: u8 = 0;
const REAL: u8 = 1;
const TEXT: u8 = 2;

unsafe extern "C" {
    static stdout: *mut FILE;
    static stderr: *mut FILE;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    /// A region that mentions `stderr` itself receives the host's pointer.
    pub fn named(name: u64) -> Option<Stream> {
        let streams = [(Stream::Output, OUTPUT_STREAM), (Stream::Error, ERROR_STREAM)];
        streams.into_iter().find(|&(stream, number)| name == number || name == stream.file() as u64).map(|pair| pair.0)
    }

    fn file(self) -> *mut FILE {
        // SAFETY: the C library sets these before any code runs.
        unsafe { if self == Stream::Output { stdout } else { stderr } }
    }

    pub fn write(self, text: &[u8]) {
        // SAFETY: the pointer and length are a slice's.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), self.file()) };
    }

    pub fn flush(self) {
        // SAFETY: a standard stream.
        unsafe { libc::fflush(self.file()) };
    }
}

/// One of Heddle's own messages.
pub fn say(text: &str) {
    Stream::Error.write(format!("heddle: {text}\n").as_bytes());
}

enum Argument {
    Integer(u64),
    Real(f64),
    Text(CString),
}

/// Reads a format and its arguments, to the end of the message, and makes the text.
pub fn format(fields: &mut Fields) -> Option<Vec<u8>> {
    let format = fields.text()?;
    let mut text = Vec::new();
    let mut start = 0;
    while !fields.is_empty() {
        let conversion = fields.word()?;
        let [class, star_count, ..] = conversion.to_le_bytes();
        let end = (conversion >> 32) as usize;
        let stars = (0..star_count).map(|_| fields.int()).collect::<Option<Vec<_>>>()?;
        let argument = match class {
            INTEGER => Argument::Integer(fields.word()?),
            REAL => Argument::Real(f64::from_bits(fields.word()?)),
            TEXT => Argument::Text(fields.c_string()?),
            _ => return None,
        };
        append(&mut text, format.get(start..end)?, &stars, &argument)?;
        start = end;
    }
    append(&mut text, format.get(start..)?, &[], &Argument::Integer(0))?;
    Some(text)
}

/// `piece` has at most one conversion, which the device has matched with `stars` and `argument`.
fn append(text: &mut Vec<u8>, piece: &[u8], stars: &[c_int], argument: &Argument) -> Option<()> {
    let piece = CString::new(piece).ok()?;
    let print = |buffer: &mut [u8]| {
        let (to, room, piece) = (buffer.as_mut_ptr().cast(), buffer.len(), piece.as_ptr());
        macro_rules! with {
            ($value:expr) => {
                match *stars {
                    [] => libc::snprintf(to, room, piece, $value),
                    [star] => libc::snprintf(to, room, piece, star, $value),
                    [width, precision, ..] => libc::snprintf(to, room, piece, width, precision, $value),
                }
            };
        }
        // SAFETY: the arguments suit the format, and a 64-bit integer may stand for a narrower one.
        let length = unsafe {
            match argument {
                Argument::Integer(value) => with!(*value),
                Argument::Real(value) => with!(*value),
                Argument::Text(value) => with!(value.as_ptr()),
            }
        };
        usize::try_from(length).ok()
    };
    let start = text.len();
    let length = print(&mut [])?;
    text.resize(start + length + 1, 0);
    print(&mut text[start..])?;
    text.pop();
    Some(())
}
