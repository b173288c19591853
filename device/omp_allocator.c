// OpenMP's allocators. Every memory space is the device heap.
#include "openmp.h"

enum { LAST_PREDEFINED_ALLOCATOR = 255, HEAP_ALIGNMENT = 16 };
enum { KEY_ALIGNMENT = 2, KEY_POOL_SIZE = 4, KEY_FALLBACK, KEY_FALLBACK_DATA, LAST_KEY = 8 };
enum { FALL_BACK_TO_DEFAULT = 11, FALL_BACK_TO_NULL, FALL_BACK_TO_ABORT, FALL_BACK_TO_ALLOCATOR };
#define DEFAULT_VALUE ((uintptr_t)-1)

struct trait {
  int key;
  uintptr_t value;
};

struct allocator {
  size_t alignment;
  size_t pool_bytes;
  size_t used_bytes;
  uintptr_t fallback;
  uintptr_t fallback_allocator;
};

// Lies just before the memory that a program gets.
struct receipt {
  void *block;
  size_t bytes;
  uintptr_t allocator;
};

static struct allocator *custom(uintptr_t handle) {
  return handle > LAST_PREDEFINED_ALLOCATOR ? (struct allocator *)handle : NULL;
}

static bool apply(struct allocator *allocator, struct trait trait) {
  if (trait.value == DEFAULT_VALUE) return trait.key > 0 && trait.key <= LAST_KEY;
  switch (trait.key) {
  case KEY_ALIGNMENT: allocator->alignment = trait.value; return __builtin_popcountl(trait.value) == 1;
  case KEY_POOL_SIZE: allocator->pool_bytes = trait.value; return true;
  case KEY_FALLBACK:
    allocator->fallback = trait.value;
    return trait.value >= FALL_BACK_TO_DEFAULT && trait.value <= FALL_BACK_TO_ALLOCATOR;
  case KEY_FALLBACK_DATA: allocator->fallback_allocator = trait.value; return true;
  default: return trait.key > 0 && trait.key <= LAST_KEY;
  }
}

uintptr_t omp_init_allocator(uintptr_t space UNUSED, int count, const struct trait *traits) {
  struct allocator wanted = {.alignment = 1, .pool_bytes = -1, .fallback = FALL_BACK_TO_DEFAULT};
  for (int i = 0; i < count; i++)
    if (!apply(&wanted, traits[i])) return NULL_ALLOCATOR;
  struct allocator *allocator = malloc(sizeof wanted);
  if (allocator) *allocator = wanted;
  return (uintptr_t)allocator;
}

void omp_destroy_allocator(uintptr_t handle) { free(custom(handle)); }

void omp_set_default_allocator(uintptr_t handle) { context()->allocator = handle ? handle : DEFAULT_ALLOCATOR; }

uintptr_t omp_get_default_allocator(void) { return context()->allocator; }

static bool charge(struct allocator *pool, size_t bytes) {
  size_t used = __atomic_load_n(&pool->used_bytes, __ATOMIC_RELAXED);
  do {
    if (bytes > pool->pool_bytes - used) return false;
  } while (
      !__atomic_compare_exchange_n(&pool->used_bytes, &used, used + bytes, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return true;
}

static void refund(struct allocator *pool, size_t bytes) {
  if (pool) __atomic_fetch_sub(&pool->used_bytes, bytes, __ATOMIC_RELAXED);
}

static void *try_allocator(uintptr_t handle, size_t alignment, size_t bytes) {
  struct allocator *pool = custom(handle);
  size_t padding = (sizeof(struct receipt) + alignment - 1) & -alignment;
  if (bytes > -padding - 1 || (pool && !charge(pool, bytes))) return NULL;
  char *block = aligned_alloc(alignment, padding + bytes);
  if (!block) {
    refund(pool, bytes);
    return NULL;
  }
  ((struct receipt *)(block + padding))[-1] = (struct receipt){block, bytes, handle};
  return block + padding;
}

NOINLINE static void *allocate(size_t alignment, size_t bytes, uintptr_t handle) {
  alignment = alignment > HEAP_ALIGNMENT ? alignment : HEAP_ALIGNMENT;
  while (bytes) {
    const struct allocator *allocator = custom(handle);
    if (allocator && allocator->alignment > alignment) alignment = allocator->alignment;
    void *memory = try_allocator(handle, alignment, bytes);
    if (memory || !allocator || allocator->fallback == FALL_BACK_TO_NULL) return memory;
    if (allocator->fallback == FALL_BACK_TO_ABORT)
      __heddle_fault("an OpenMP allocator with fallback=abort_fb is out of memory");
    handle = allocator->fallback == FALL_BACK_TO_ALLOCATOR ? allocator->fallback_allocator : DEFAULT_ALLOCATOR;
  }
  return NULL;
}

void *omp_aligned_alloc(size_t alignment, size_t bytes, uintptr_t handle) {
  return allocate(alignment, bytes, handle ? handle : context()->allocator);
}

void *omp_alloc(size_t bytes, uintptr_t handle) { return omp_aligned_alloc(1, bytes, handle); }

void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, uintptr_t handle) {
  size_t bytes = size && count > (size_t)-1 / size ? (size_t)-1 : count * size;
  void *memory = omp_aligned_alloc(alignment, bytes, handle);
  return memory ? __builtin_memset(memory, 0, bytes) : NULL;
}

void *omp_calloc(size_t count, size_t size, uintptr_t handle) { return omp_aligned_calloc(1, count, size, handle); }

void omp_free(void *memory, uintptr_t handle UNUSED) {
  if (!memory) return;
  struct receipt receipt = ((struct receipt *)memory)[-1];
  refund(custom(receipt.allocator), receipt.bytes);
  free(receipt.block);
}
ALIAS(GOMP_free, omp_free);

void *omp_realloc(void *old, size_t bytes, uintptr_t handle, uintptr_t old_handle) {
  if (!old) return omp_alloc(bytes, handle);
  struct receipt receipt = ((struct receipt *)old)[-1];
  void *memory = omp_alloc(bytes, handle ? handle : receipt.allocator);
  if (memory) __builtin_memcpy(memory, old, bytes < receipt.bytes ? bytes : receipt.bytes);
  if (memory || !bytes) omp_free(old, old_handle);
  return memory;
}

void *GOMP_alloc(size_t alignment, size_t bytes, uintptr_t handle) {
  void *memory = omp_aligned_alloc(alignment, bytes, handle);
  if (!memory && bytes) __heddle_fault("there is no memory for a variable of an allocate clause");
  return memory;
}

uintptr_t omp_init_allocator_(const uintptr_t *space, const int *count, const struct trait *traits) {
  return omp_init_allocator(*space, *count, traits);
}

uintptr_t omp_init_allocator_8_(const uintptr_t *space, const long *count, const struct trait *traits) {
  return omp_init_allocator(*space, saturate(*count), traits);
}

void omp_destroy_allocator_(const uintptr_t *handle) { omp_destroy_allocator(*handle); }

void omp_set_default_allocator_(const uintptr_t *handle) { omp_set_default_allocator(*handle); }
ALIAS(omp_get_default_allocator_, omp_get_default_allocator);
