// Blocks never overlap, freed memory serves any later size, and a full heap gives null and says how to enlarge it.
// { dg-require-effective-target offload_device }
// { dg-set-target-env-var HEDDLE_HEAP_SIZE 2M }
// { dg-output "HEDDLE_HEAP_SIZE" }
#include <assert.h>
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>

enum { HEAP_BYTES = 2 << 20, THREADS = 128, ROUNDS = 6, STEP = 61 };

// Every thread keeps a block from one region to the next, while it trades it for one of another size.
static void trade_blocks(void) {
  uintptr_t blocks[THREADS] = {0};
  size_t sizes[THREADS] = {0};
  for (int round = 0; round <= ROUNDS; round++)
#pragma omp target teams distribute parallel for
    for (int t = 0; t < THREADS; t++) {
      size_t old_size = sizes[t], size = 1 + (t * 7919u + round * 104729u) % (t % 8 ? 300 : 9000);
      unsigned char *block = realloc((void *)blocks[t], size);
      assert(block && (uintptr_t)block % 16 == 0);
      for (size_t i = 0; i < size; i += STEP) {
        assert(i >= old_size || block[i] == t);
        block[i] = t;
      }
      blocks[t] = (uintptr_t)block;
      sizes[t] = size;
      if (round == ROUNDS) free(block);
    }
}

static void use_all_forms(void) {
#pragma omp target
  {
    void *volatile whole = malloc(HEAP_BYTES - 64);
    void *volatile more = malloc(8192);
    assert(whole && !more);
    free(whole);
    volatile size_t huge = SIZE_MAX / 2;
    more = calloc(huge, 4);
    assert(!more);

    volatile int *zeros = calloc(100, sizeof *zeros);
    for (int i = 0; i < 100; i++) assert(zeros[i] == 0);
    void *volatile aligned = aligned_alloc(1024, 2048), *page;
    assert((uintptr_t)aligned % 1024 == 0 && !posix_memalign(&page, 4096, 10) && (uintptr_t)page % 4096 == 0);
    free(page);
    free(aligned);
    free((void *)zeros);
  }
}

static void use_openmp_allocator(void) {
#pragma omp target
  {
    omp_alloctrait_t traits[] = {
        {omp_atk_alignment, 256}, {omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
    void *volatile first = omp_alloc(600, pool), *volatile second = omp_alloc(600, pool);
    assert(first && (uintptr_t)first % 256 == 0 && !second);
    omp_free(first, pool);
    second = omp_alloc(600, pool);
    assert(second);
    omp_free(second, pool);
    omp_destroy_allocator(pool);
  }
}

int main(void) {
  trade_blocks();
  use_all_forms();
  use_openmp_allocator();
  return 0;
}
