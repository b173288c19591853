/* Linked into each executable or shared library that uses unified memory. It hands the whole process's heap to the
 * runtime, which chooses the kind of memory by who asks for it. */

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

void *heddle_allocate(size_t bytes, size_t alignment, int is_zeroed, const void *caller);
void *heddle_reallocate(void *block, size_t bytes, const void *caller);
void heddle_free(void *block);
size_t heddle_usable_bytes(void *block);
void heddle_use_unified_memory(void (*function_of_binary)(void), int is_loaded);

/* Weak, so that a program with an allocator of its own links, and is then told that the GPU cannot reach its heap. */
#define API __attribute__((weak, visibility("default")))
#define CALLER __builtin_return_address(0)

static int is_power_of_two(size_t n) { return n && !(n & (n - 1)); }

static void *fail(int code) {
  errno = code;
  return NULL;
}

API void *malloc(size_t bytes) { return heddle_allocate(bytes, 0, 0, CALLER); }
API void *realloc(void *block, size_t bytes) { return heddle_reallocate(block, bytes, CALLER); }
API void free(void *block) { heddle_free(block); }
API size_t malloc_usable_size(void *block) { return heddle_usable_bytes(block); }
API void *valloc(size_t bytes) { return heddle_allocate(bytes, getpagesize(), 0, CALLER); }

API void *calloc(size_t count, size_t size) {
  size_t bytes;
  return __builtin_mul_overflow(count, size, &bytes) ? fail(ENOMEM) : heddle_allocate(bytes, 0, 1, CALLER);
}

API void *memalign(size_t alignment, size_t bytes) { return heddle_allocate(bytes, alignment, 0, CALLER); }

API void *aligned_alloc(size_t alignment, size_t bytes) {
  return is_power_of_two(alignment) ? heddle_allocate(bytes, alignment, 0, CALLER) : fail(EINVAL);
}

API int posix_memalign(void **place, size_t alignment, size_t bytes) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
  void *block = heddle_allocate(bytes, alignment, 0, CALLER);
  if (block) *place = block;
  return block ? 0 : ENOMEM;
}

/* Before the image is registered, and before any constructor of the program. */
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"

__attribute__((constructor(99))) static void begin(void) { heddle_use_unified_memory(begin, 1); }
__attribute__((destructor(99))) static void end(void) { heddle_use_unified_memory(begin, 0); }
