//! The caller's pointers.

use std::ffi::{CStr, c_char};

use crate::status::{Result, Status};

/// Where a call puts an answer. May be null.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> From<&mut T> for Out<T> {
    fn from(place: &mut T) -> Self {
        Out(place)
    }
}

impl<T> Out<T> {
    pub(crate) fn set(&self, value: T) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: only the unsafe calls of the API use an `Out`, and their callers promise room for the answer.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For an answer that the caller may decline.
    pub(crate) fn offer(&self, value: T) -> Result {
        self.set(value).or(Ok(()))
    }
}

/// # Safety
/// The pointer is null, or to a string that outlives the result.
pub unsafe fn text<'a>(start: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }).ok_or(Status::INVALID_VALUE)
}

/// Writes as much of a text as fits, and a zero.
///
/// # Safety
/// The buffer is null, or has that much room.
pub unsafe fn put_text(buffer: *mut u8, room: usize, text: &str) {
    if !buffer.is_null() && room != 0 {
        let length = text.len().min(room - 1);
        // SAFETY: the caller's promise.
        unsafe {
            buffer.copy_from(text.as_ptr(), length);
            buffer.add(length).write(0);
        }
    }
}
