//! The driver's `vprintf`, by the host's C library and into the host's `stdout`.

use std::ffi::{CString, c_int};

use super::warp::Outcome;

/// Longer output of one conversion is cut short.
const CONVERSION_BYTES: usize = 1 << 20;

/// Reads that many bytes of the device's memory.
pub trait Peek: FnMut(u64, u8) -> Outcome<u64> {}
impl<F: FnMut(u64, u8) -> Outcome<u64>> Peek for F {}

enum Argument {
    Integer(u64),
    Real(f64),
    Text(CString),
}

pub fn string(address: u64, longest: usize, peek: &mut impl Peek) -> Outcome<CString> {
    let mut text = Vec::new();
    while text.len() < longest
        && let Some(byte) = std::num::NonZeroU8::new(peek(address.wrapping_add(text.len() as u64), 1)? as u8)
    {
        text.push(byte);
    }
    Ok(text.into())
}

/// The arguments lie one after another, each aligned to its size.
struct Arguments<P> {
    address: u64,
    count: u64,
    peek: P,
}

impl<P: Peek> Arguments<P> {
    fn next(&mut self, bytes: u8) -> Outcome<u64> {
        let address = self.address.wrapping_add(self.address.wrapping_neg() % u64::from(bytes));
        (self.address, self.count) = (address.wrapping_add(bytes.into()), self.count + 1);
        (self.peek)(address, bytes)
    }

    /// A width or precision at the start of `format`.
    fn number(&mut self, format: &mut &[u8]) -> Outcome<Option<c_int>> {
        if let Some(rest) = format.strip_prefix(b"*") {
            *format = rest;
            return Ok(Some(self.next(4)? as c_int));
        }
        let digits = take_any(format, b"0123456789");
        Ok(str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()))
    }

    /// Formats the conversion whose `%` has just been taken from `format`.
    fn convert(&mut self, format: &mut &[u8]) -> Outcome<Vec<u8>> {
        let whole = *format;
        let flags = take_any(format, b"-+ #0");
        let width = self.number(format)?.unwrap_or(0);
        let precision = if take_any(format, b".").is_empty() { -1 } else { self.number(format)?.unwrap_or(0) };
        let length = take_any(format, b"hlLjzt");
        let letter = format.split_off_first().copied().unwrap_or(b'%');
        let is_long = length.iter().any(|&letter| letter != b'h');
        let (length, argument): (&[u8], _) = match letter {
            b'%' => return Ok(vec![b'%']),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if is_long => (b"l", Argument::Integer(self.next(8)?)),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                (&length[..length.len().min(2)], Argument::Integer(self.next(4)?))
            }
            b'c' => (b"", Argument::Integer(self.next(4)?)),
            b'p' => (b"", Argument::Integer(self.next(8)?)),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                (b"", Argument::Real(f64::from_bits(self.next(8)?)))
            }
            b's' => match self.next(8)? {
                0 => (b"", Argument::Text(c"(null)".into())),
                address => (b"", Argument::Text(string(address, precision as usize, &mut self.peek)?)),
            },
            _ => return Ok([b"%", &whole[..whole.len() - format.len()]].concat()),
        };
        let limit = CONVERSION_BYTES as c_int;
        let specification = [b"%", flags, b"*.*", length, &[letter, 0]].concat();
        Ok(format_one(&specification, width.clamp(-limit, limit), precision.min(limit), &argument))
    }
}

fn take_any<'a>(text: &mut &'a [u8], choices: &[u8]) -> &'a [u8] {
    let count = text.iter().take_while(|byte| choices.contains(byte)).count();
    text.split_off(..count).unwrap_or_default()
}

fn format_one(specification: &[u8], width: c_int, precision: c_int, argument: &Argument) -> Vec<u8> {
    let print = |text: &mut [u8]| {
        let (start, room, specification) = (text.as_mut_ptr().cast(), text.len(), specification.as_ptr().cast());
        // SAFETY: `convert` made the specification for a width, a precision and this kind of argument.
        let length = unsafe {
            match argument {
                Argument::Integer(value) => libc::snprintf(start, room, specification, width, precision, *value),
                Argument::Real(value) => libc::snprintf(start, room, specification, width, precision, *value),
                Argument::Text(value) => libc::snprintf(start, room, specification, width, precision, value.as_ptr()),
            }
        };
        usize::try_from(length).unwrap_or(0)
    };
    let mut text = vec![0; print(&mut []).min(CONVERSION_BYTES) + 1];
    print(&mut text);
    text.pop();
    text
}

/// Gives the number of arguments, as NVIDIA's does, or -1 without a format.
pub fn print(format: u64, arguments: u64, mut peek: impl Peek) -> Outcome<u64> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    if format == 0 {
        return Ok(u64::MAX);
    }
    let format = string(format, usize::MAX, &mut peek)?;
    let (mut rest, mut text) = (format.as_bytes(), Vec::new());
    let mut arguments = Arguments { address: arguments, count: 0, peek };
    while let Some(&byte) = rest.split_off_first() {
        if byte == b'%' { text.extend(arguments.convert(&mut rest)?) } else { text.push(byte) }
    }
    // SAFETY: the C library sets `stdout` before any code runs, and the pointer and length are a slice's.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
    Ok(arguments.count)
}
