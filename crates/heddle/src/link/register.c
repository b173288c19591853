/* Linked into each executable or shared library that has device code. See host_table.rs in heddle-abi. */

#include <stddef.h>

#define LOCAL __attribute__((visibility("hidden")))

extern const char __heddle_image_start[] LOCAL, __heddle_image_stop[] LOCAL, __heddle_addresses[] LOCAL;
extern const char __start_heddle_entries[] LOCAL, __stop_heddle_entries[] LOCAL;

/* The linker defines those two only for a section that exists. A record of zeros is padding. */
static long padding[4] __attribute__((used, section("heddle_entries"), aligned(8)));

void heddle_register_image_v2(const void *image, size_t bytes, const void *begin, const void *end,
                              const void *addresses);
void heddle_unregister_image(const void *image);

/* Priorities up to 100 are reserved for the implementation, so any constructor of the program may run a region. */
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"

__attribute__((constructor(100))) static void register_image(void) {
  size_t bytes = __heddle_image_stop - __heddle_image_start;
  heddle_register_image_v2(__heddle_image_start, bytes, __start_heddle_entries, __stop_heddle_entries,
                           __heddle_addresses);
}

__attribute__((destructor(100))) static void unregister_image(void) { heddle_unregister_image(__heddle_image_start); }
