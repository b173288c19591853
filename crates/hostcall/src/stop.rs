//! Ends the process as the device asked, in the way that the same code would have on the host.

use std::ffi::CString;

use crate::fortran::Libgfortran;
use crate::print::{Stream, say};

/// Why the device ended the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Exit(i32),
    Abort,
    Assertion {
        file: String,
        line: i32,
        function: String,
        condition: String,
    },
    Fault(String),
    StackOverflow {
        stack_bytes: u64,
        /// Such as "in 'f' at a.c:3".
        frame: String,
    },
    /// Fortran's `stop` or `error stop`.
    Statement {
        is_error: bool,
        quiet: bool,
        code: StopCode,
    },
    /// A failed run-time check. `source` is empty, or such as "At line 3 of file a.f90".
    FortranError {
        from_system: bool,
        source: CString,
        text: CString,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StopCode {
    Number(i32),
    Text(Option<Vec<u8>>),
}

impl Stop {
    /// `place` is such as "the region at a.c:3". Exit handlers run, so the caller must hold no lock that they need.
    pub fn end_process(self, place: &str) -> ! {
        Stream::Output.flush();
        match self {
            Stop::Exit(status) => std::process::exit(status),
            Stop::Abort => abort(&format!("the device called abort in {place}")),
            Stop::Assertion { file, line, function, condition } => {
                abort(&format!("{file}:{line}: {function}: Assertion `{condition}' failed on the device, in {place}"))
            }
            Stop::Fault(text) => fail(&format!("{text}\nnote: on the device, in {place}")),
            Stop::StackOverflow { stack_bytes, frame } => fail(&format!(
                "device stack overflow {frame}\n\
                 note: each thread of {place} has {stack_bytes} bytes of stack\n\
                 help: unless the recursion is endless, set HEDDLE_STACK_SIZE to a larger size, such as {}K",
                stack_bytes.div_ceil(1024) * 4
            )),
            Stop::Statement { is_error, quiet, code } => libgfortran().stop(is_error, quiet, &code),
            Stop::FortranError { from_system, source, text } => {
                say(&format!("error: a Fortran run-time error on the device, in {place}"));
                libgfortran().fail(from_system, &source, &text)
            }
        }
    }
}

fn libgfortran() -> &'static Libgfortran {
    Libgfortran::get().unwrap_or_else(|why| fail(why))
}

fn fail(text: &str) -> ! {
    say(&format!("error: {text}"));
    std::process::exit(1)
}

fn abort(text: &str) -> ! {
    say(&format!("error: {text}"));
    std::process::abort()
}
