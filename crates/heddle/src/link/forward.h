/* Binds a shared library's calls to Heddle's runtime. The dynamic linker would give them to libgomp, which defines the
 * same names, in any process that loaded libgomp first. */

#include <dlfcn.h>
#include <stdio.h>

void *heddle_lookup(const char *name);

/* All runtimes have one name, so the process may have loaded one that is too old for this library. */
static void *look_up(const char *name) {
  static void *own_runtime;
  if (!own_runtime && !heddle_lookup("heddle_register_image_v2")) {
    own_runtime = dlopen(OWN_RUNTIME, RTLD_NOW);
    fprintf(stderr, "heddle: %s\nhelp: put the folder that `heddle runtime-dir` prints in LD_LIBRARY_PATH\n",
            own_runtime ? "warning: an older runtime was loaded first, so old and new libraries share no device data"
                        : "error: an older runtime was loaded first, and cannot run this library");
    if (!own_runtime) __builtin_exit(1);
  }
  return own_runtime ? dlsym(own_runtime, name) : heddle_lookup(name);
}

#if defined __x86_64__
#define JUMP(slot) "jmp *" slot "(%rip)"
#elif defined __aarch64__
#define JUMP(slot) "adrp x16, " slot "; ldr x16, [x16, :lo12:" slot "]; br x16"
#endif

/* Before the image is registered, and before any constructor of the library. */
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"

#define FORWARD(name)                                                                                                  \
  __attribute__((used)) static void *slot_##name;                                                                      \
  __attribute__((constructor(99))) static void bind_##name(void) { slot_##name = look_up(#name); }                     \
  __asm__(".pushsection .text; .balign 4; .globl " #name "; .hidden " #name "; .type " #name ", %function\n" #name     \
          ": " JUMP("slot_" #name) "\n.popsection");
