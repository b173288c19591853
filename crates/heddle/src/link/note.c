/* Leads the runtime to the table of symbols of an executable or shared library. See host_table.rs in heddle-abi. */

/* The linker defines the section's ends only if it exists. A record of zeros is padding. */
static long symbols_padding[4] __attribute__((used, section("heddle_symbols"), aligned(8)));

__asm__(".pushsection .note.heddle, \"a\", %note\n"
        ".balign 4; .long 7, 8, 1; .asciz \"Heddle\"; .balign 4\n"
        ".hidden __start_heddle_symbols, __stop_heddle_symbols\n"
        ".long __start_heddle_symbols - ., __stop_heddle_symbols - .\n"
        ".popsection");
