//! Errors, and how they end the program.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use heddle_hostcall::Stop;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on the paths where nothing fails.
#[derive(Clone)]
pub struct Error(Box<Report>);

#[derive(Clone, Default)]
struct Report {
    message: String,
    place: Option<String>,
    remarks: Vec<(&'static str, String)>,
    driver_code: Option<i32>,
    /// The device code ended the program itself.
    stop: Option<Arc<std::sync::Mutex<Option<Stop>>>>,
}

macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::new(format!($($format)*)) };
}
pub(crate) use error;

impl Error {
    pub fn new(message: String) -> Error {
        Error(Box::new(Report { message, ..Report::default() }))
    }

    pub fn from_driver(code: i32, message: String) -> Error {
        Error(Box::new(Report { message, driver_code: Some(code), ..Report::default() }))
    }

    pub fn from_stop(stop: Stop) -> Error {
        Error(Box::new(Report { stop: Some(Arc::new(Some(stop).into())), ..Report::default() }))
    }

    pub fn driver_code(&self) -> Option<i32> {
        self.0.driver_code
    }

    pub fn is_stop(&self) -> bool {
        self.0.stop.is_some()
    }

    /// Says where it happened, unless something closer to the cause already has.
    pub fn at(mut self, place: impl Display) -> Error {
        self.0.place.get_or_insert_with(|| place.to_string());
        self
    }

    pub fn note(mut self, text: impl Display) -> Error {
        self.0.remarks.push(("note", text.to_string()));
        self
    }

    pub fn help(mut self, text: impl Display) -> Error {
        self.0.remarks.push(("help", text.to_string()));
        self
    }

    /// The caller must hold no lock, because the program's exit handlers may offload.
    pub fn end_process(self) -> ! {
        thread_local!(static ENDING_HERE: Cell<bool> = const { Cell::new(false) });
        if ENDING_HERE.replace(true) {
            // SAFETY: both take no arguments that could be wrong; `exit` must not be entered twice.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(1)
            }
        }
        if ENDING.swap(true, Ordering::SeqCst) {
            loop {
                std::thread::park();
            }
        }
        if let Some(stop) = self.0.stop.as_ref().and_then(|stop| stop.lock().ok()?.take()) {
            stop.end_process(self.0.place.as_deref().unwrap_or("a region"));
        }
        say(format_args!("error: {self}"));
        std::process::exit(1)
    }
}

static ENDING: AtomicBool = AtomicBool::new(false);

/// Whether an error, or a region that the host runs for a kernel, is ending the program. Devices may be in any state.
pub fn is_ending() -> bool {
    ENDING.load(Ordering::SeqCst) || crate::host_region::is_running()
}

/// Writes to standard error in one piece, so that threads and MPI ranks do not interleave.
pub fn say(text: impl Display) {
    let _ = std::io::stderr().write_all(format!("heddle: {text}\n").as_bytes());
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.0.message)?;
        self.0.place.iter().try_for_each(|place| write!(out, "\n  in {place}"))?;
        self.0.remarks.iter().try_for_each(|(label, text)| write!(out, "\n{label}: {text}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, out)
    }
}
