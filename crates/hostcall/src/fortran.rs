//! Replays the device's Fortran statements into the host's libgfortran, so that the text is the host's own.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use libloading::Library;

use crate::message::{Fields, text_words};
use crate::stop::{Stop, StopCode};

/// The same since GCC 8. Opening it finds the copy of a library that was loaded later. An executable with
/// `-static-libgfortran` exports its own functions instead.
const LIBRARY: &str = "libgfortran.so.5";

const OUTCOME: i32 = 3;
const FAILED: i32 = 1;
const HAS_ERR: i32 = 1 << 2;
const HAS_IOSTAT: i32 = 1 << 5;
const HAS_IOMSG: i32 = 1 << 6;
const HAS_INTERNAL_UNIT: i32 = 1 << 14;

const INTEGER: u8 = 1;
const LOGICAL: u8 = 2;
const REAL: u8 = 3;
const COMPLEX: u8 = 4;
const CHARACTER: u8 = 6;

#[repr(C)]
struct TextFirst(*const u8, usize);

#[repr(C)]
struct LengthFirst(usize, *const u8);

/// gfortran's record of a data transfer statement, as `struct statement` in `device/fortran_write.c`.
#[repr(C)]
struct Parameters {
    flags: i32,
    unit: i32,
    file: *const c_char,
    line: i32,
    iomsg: LengthFirst,
    iostat: *mut i32,
    rec: u64,
    size_iolength_and_internal_array: [usize; 3],
    format: TextFirst,
    advance: LengthFirst,
    internal_unit: TextFirst,
    namelist_and_id: [usize; 3],
    pos: u64,
    asynchronous_and_blank: [usize; 4],
    decimal: TextFirst,
    delim: LengthFirst,
    pad: [usize; 2],
    round: LengthFirst,
    sign: TextFirst,
    private: [usize; 64],
}

type Transfer = unsafe extern "C" fn(*mut Parameters, *const c_void, c_int);
type Failure = unsafe extern "C" fn(*const c_char, *const c_char, ...) -> !;

pub struct Libgfortran {
    begin_write: unsafe extern "C" fn(*mut Parameters),
    end_write: unsafe extern "C" fn(*mut Parameters),
    integer: Transfer,
    logical: Transfer,
    real: Transfer,
    complex: Transfer,
    character: unsafe extern "C" fn(*mut Parameters, *const c_void, usize, c_int),
    flush: unsafe extern "C" fn(*const i32),
    /// `stop`, then `error stop`.
    stop_number: [unsafe extern "C" fn(c_int, bool) -> !; 2],
    stop_text: [unsafe extern "C" fn(*const u8, usize, bool) -> !; 2],
    error: unsafe extern "C" fn(*const c_char, ...) -> !,
    error_at: Failure,
    /// Since libgfortran 10.
    system_error_at: Option<Failure>,
    _library: Library,
}

impl Libgfortran {
    pub fn get() -> Result<&'static Libgfortran, &'static String> {
        static LOADED: LazyLock<Result<Libgfortran, String>> = LazyLock::new(|| {
            Libgfortran::load().map_err(|why| format!("Fortran output and stops on the device need {LIBRARY}: {why}"))
        });
        LOADED.as_ref()
    }

    fn load() -> Result<Libgfortran, libloading::Error> {
        // SAFETY: the fields have the types of these functions, and keep the library loaded.
        unsafe {
            let process = Library::from(libloading::os::unix::Library::this());
            let is_linked = process.get::<*const c_void>(b"_gfortran_st_write").is_ok();
            let library = if is_linked { process } else { Library::new(LIBRARY)? };
            Ok(Libgfortran {
                begin_write: *library.get(b"_gfortran_st_write")?,
                end_write: *library.get(b"_gfortran_st_write_done")?,
                integer: *library.get(b"_gfortran_transfer_integer_write")?,
                logical: *library.get(b"_gfortran_transfer_logical_write")?,
                real: *library.get(b"_gfortran_transfer_real_write")?,
                complex: *library.get(b"_gfortran_transfer_complex_write")?,
                character: *library.get(b"_gfortran_transfer_character_wide_write")?,
                flush: *library.get(b"_gfortran_flush_i4")?,
                stop_number: [*library.get(b"_gfortran_stop_numeric")?, *library.get(b"_gfortran_error_stop_numeric")?],
                stop_text: [*library.get(b"_gfortran_stop_string")?, *library.get(b"_gfortran_error_stop_string")?],
                error: *library.get(b"_gfortran_runtime_error")?,
                error_at: *library.get(b"_gfortran_runtime_error_at")?,
                system_error_at: library.get(b"_gfortran_os_error_at").ok().map(|it| *it),
                _library: library,
            })
        }
    }

    pub fn flush(&self, unit: i32) {
        // SAFETY: it ignores a unit that is not open.
        unsafe { (self.flush)(&unit) }
    }

    pub fn stop(&self, is_error: bool, quiet: bool, code: &StopCode) -> ! {
        let which = usize::from(is_error);
        // SAFETY: a text is null or a slice.
        unsafe {
            match code {
                StopCode::Number(number) => self.stop_number[which](*number, quiet),
                StopCode::Text(Some(text)) => self.stop_text[which](text.as_ptr(), text.len(), quiet),
                StopCode::Text(None) => self.stop_text[which](ptr::null(), 0, quiet),
            }
        }
    }

    pub fn fail(&self, from_system: bool, source: &CStr, text: &CStr) -> ! {
        let (format, text) = (c"%s".as_ptr(), text.as_ptr());
        // SAFETY: all are C strings, and the format takes one.
        unsafe {
            if from_system {
                // Allocation is all that a device asks of its system.
                *libc::__errno_location() = libc::ENOMEM;
                self.system_error_at.unwrap_or(self.error_at)(source.as_ptr(), format, text)
            } else if source.is_empty() {
                (self.error)(format, text)
            } else {
                (self.error_at)(source.as_ptr(), format, text)
            }
        }
    }

    fn transfer(&self, parameters: &mut Parameters, item: &Item) {
        let mut aligned = vec![0u128; item.bytes.len().div_ceil(16).max(2)];
        let (value, kind) = (aligned.as_mut_ptr().cast::<c_void>(), c_int::from(item.kind));
        // SAFETY: a statement is open, and the copy has room for the item and for any number.
        unsafe {
            ptr::copy_nonoverlapping(item.bytes.as_ptr(), value.cast(), item.bytes.len());
            match item.class {
                INTEGER => (self.integer)(parameters, value, kind),
                LOGICAL => (self.logical)(parameters, value, kind),
                REAL => (self.real)(parameters, value, kind),
                COMPLEX => (self.complex)(parameters, value, kind),
                _ => (self.character)(parameters, value, item.bytes.len() / usize::from(item.kind), kind),
            }
        }
    }
}

struct Item<'a> {
    class: u8,
    kind: u8,
    bytes: &'a [u8],
}

impl<'a> Item<'a> {
    fn read(fields: &mut Fields<'a>) -> Option<Item<'a>> {
        let [class, kind, ..] = fields.word()?.to_le_bytes();
        let known = matches!(class, INTEGER | LOGICAL | REAL | COMPLEX | CHARACTER) && kind > 0;
        known.then_some(Item { class, kind, bytes: fields.text()? })
    }
}

/// A `print` or `write` statement.
pub struct Statement<'a> {
    flags: i32,
    unit: i32,
    line: i32,
    rec: u64,
    pos: u64,
    file: CString,
    format: &'a [u8],
    advance: &'a [u8],
    decimal: &'a [u8],
    delim: &'a [u8],
    round: &'a [u8],
    sign: &'a [u8],
    internal_unit: Vec<u8>,
    items: Vec<Item<'a>>,
}

pub struct Outcome {
    pub reply: Vec<u64>,
    pub unhandled_error: Option<Stop>,
}

impl<'a> Statement<'a> {
    pub fn read(fields: &mut Fields<'a>) -> Option<Statement<'a>> {
        Some(Statement {
            flags: fields.int()?,
            unit: fields.int()?,
            line: fields.int()?,
            rec: fields.word()?,
            pos: fields.word()?,
            file: fields.c_string()?,
            format: fields.text()?,
            advance: fields.text()?,
            decimal: fields.text()?,
            delim: fields.text()?,
            round: fields.text()?,
            sign: fields.text()?,
            internal_unit: fields.text()?.to_vec(),
            items: std::iter::from_fn(|| (!fields.is_empty()).then(|| Item::read(fields))).collect::<Option<_>>()?,
        })
    }

    pub fn external_unit(&self) -> Option<i32> {
        (self.flags & HAS_INTERNAL_UNIT == 0).then_some(self.unit)
    }

    pub fn replay(mut self) -> Outcome {
        let library = match Libgfortran::get() {
            Ok(library) => library,
            Err(why) => {
                return Outcome { reply: vec![FAILED as u64, 1], unhandled_error: Some(Stop::Fault(why.clone())) };
            }
        };
        let (mut iostat, mut iomsg) = (0, [b' '; 512]);
        let mut parameters = self.parameters(&mut iostat, &mut iomsg);
        // SAFETY: all that the record points to outlives the statement.
        unsafe { (library.begin_write)(&mut parameters) };
        self.items.iter().for_each(|item| library.transfer(&mut parameters, item));
        // SAFETY: as above.
        unsafe { (library.end_write)(&mut parameters) };

        let (outcome, iomsg) = (parameters.flags & OUTCOME, iomsg.trim_ascii_end());
        let unhandled = outcome != 0 && self.flags & (HAS_ERR | HAS_IOSTAT) == 0;
        Outcome {
            reply: [vec![outcome as u64, iostat as u64], text_words(iomsg), text_words(&self.internal_unit)].concat(),
            unhandled_error: unhandled.then(|| self.error(iomsg)),
        }
    }

    /// It always asks for errors to be returned: libgfortran would otherwise exit from the wrong thread.
    fn parameters(&mut self, iostat: &mut i32, iomsg: &mut [u8]) -> Parameters {
        let text_first = |text: &[u8]| TextFirst(text.as_ptr(), text.len());
        let length_first = |text: &[u8]| LengthFirst(text.len(), text.as_ptr());
        Parameters {
            flags: self.flags | HAS_IOSTAT | HAS_IOMSG,
            unit: self.unit,
            file: self.file.as_ptr(),
            line: self.line,
            iomsg: LengthFirst(iomsg.len(), iomsg.as_mut_ptr()),
            iostat,
            rec: self.rec,
            size_iolength_and_internal_array: [0; 3],
            format: text_first(self.format),
            advance: length_first(self.advance),
            internal_unit: TextFirst(self.internal_unit.as_mut_ptr(), self.internal_unit.len()),
            namelist_and_id: [0; 3],
            pos: self.pos,
            asynchronous_and_blank: [0; 4],
            decimal: text_first(self.decimal),
            delim: length_first(self.delim),
            pad: [0; 2],
            round: length_first(self.round),
            sign: text_first(self.sign),
            private: [0; 64],
        }
    }

    fn error(&self, iomsg: &[u8]) -> Stop {
        let source = [format!("At line {} of file ", self.line).as_bytes(), self.file.as_bytes()].concat();
        Stop::FortranError {
            from_system: false,
            source: CString::new(source).unwrap_or_default(),
            text: CString::new(iomsg).unwrap_or_default(),
        }
    }
}
