//! Functions with a variable number of `int` arguments, which stable Rust cannot define.

/// The arguments that the caller put on the stack: those after the first six.
#[repr(transparent)]
pub struct OnStack(*const u64);

impl OnStack {
    /// # Safety
    /// The caller must have passed one more.
    pub unsafe fn take(&mut self) -> i32 {
        // SAFETY: the caller's promise. Each argument has 8 bytes.
        let value = unsafe { self.0.read() };
        self.0 = self.0.wrapping_add(1);
        value as i32
    }
}

/// Exports `$name`, which calls `$function` with its first six arguments and an [`OnStack`].
macro_rules! variadic {
    ($name:ident => $function:ident) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "lea rax, [rsp + 8]",
                "push rax",
                ".cfi_adjust_cfa_offset 8",
                "call {function}",
                "pop rax",
                ".cfi_adjust_cfa_offset -8",
                "ret",
                ".cfi_endproc",
                function = sym $function,
            )
        }
    };
}
pub(super) use variadic;
