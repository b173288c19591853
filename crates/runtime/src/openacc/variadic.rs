//! Functions with a variable number of `int` arguments, which stable Rust cannot define.

/// The arguments after the first six, on the stack.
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
            #[cfg(target_arch = "x86_64")]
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
            );
            // Two more come in registers. They are put just below those on the stack.
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-32]!",
                ".cfi_adjust_cfa_offset 32",
                ".cfi_offset x29, -32",
                ".cfi_offset x30, -24",
                "stp x6, x7, [sp, #16]",
                "add x6, sp, #16",
                "bl {function}",
                "ldp x29, x30, [sp], #32",
                ".cfi_adjust_cfa_offset -32",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                function = sym $function,
            );
        }
    };
}
pub(super) use variadic;
