/* Binds a shared library's calls to Heddle's runtime. The dynamic linker would give them to libgomp, which defines the
 * same names, in any process that loaded libgomp first. */

void *heddle_lookup(const char *name);

#if defined __x86_64__
#define JUMP(slot) "jmp *" slot "(%rip)"
#elif defined __aarch64__
#define JUMP(slot) "adrp x16, " slot "; ldr x16, [x16, :lo12:" slot "]; br x16"
#endif

/* Before the image is registered, and before any constructor of the library. */
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"

#define FORWARD(name)                                                                                                  \
  __attribute__((used)) static void *slot_##name;                                                                      \
  __attribute__((constructor(99))) static void bind_##name(void) { slot_##name = heddle_lookup(#name); }               \
  __asm__(".pushsection .text; .balign 4; .globl " #name "; .hidden " #name "; .type " #name ", %function\n" #name     \
          ": " JUMP("slot_" #name) "\n.popsection");
