// Locks: the compiler's, for `critical` and wide atomics, and OpenMP's. Waiting yields, so that the holder runs even
// if it is a lane of the same warp.
#include "openmp.h"

#define BOTH_NAMES(name, function)                                                                                     \
  ALIAS(name, function);                                                                                               \
  ALIAS(name##_, function)

static int try_lock(int *word) {
  int unlocked = 0;
  return __atomic_load_n(word, __ATOMIC_RELAXED) == unlocked &&
         __atomic_compare_exchange_n(word, &unlocked, 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void __heddle_lock(int *word) {
  while (!try_lock(word)) __heddle_yield();
}

void __heddle_unlock(int *word) { __atomic_store_n(word, 0, __ATOMIC_RELEASE); }

// Programs poll with this one.
int omp_test_lock(int *word) {
  if (try_lock(word)) return true;
  __heddle_yield();
  return false;
}
ALIAS(omp_test_lock_, omp_test_lock);

void omp_init_lock(int *word) { *word = 0; }
ALIAS(omp_init_lock_, omp_init_lock);

void omp_destroy_lock(void *lock UNUSED) {}
ALIAS(omp_destroy_lock_, omp_destroy_lock);
BOTH_NAMES(omp_destroy_nest_lock, omp_destroy_lock);
BOTH_NAMES(omp_set_lock, __heddle_lock);
BOTH_NAMES(omp_unset_lock, __heddle_unlock);

// A nestable lock has 8 bytes in Fortran: its owner above, and how often that holds it below.
enum { MAX_NESTING = 0xffff };

static u64 this_task(void) {
  u64 depth = (context()->level + context()->task_depth) % 128;
  return (u64)__heddle_team_num() << 33 | (u64)context()->active_thread_num << 23 | depth << 16;
}

void omp_init_nest_lock(u64 *lock) { *lock = 0; }
ALIAS(omp_init_nest_lock_, omp_init_nest_lock);

int omp_test_nest_lock(u64 *lock) {
  u64 task = this_task(), seen = __atomic_load_n(lock, __ATOMIC_RELAXED);
  if (!seen && __atomic_compare_exchange_n(lock, &seen, task + 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) return 1;
  if ((seen & ~(u64)MAX_NESTING) != task) {
    __heddle_yield();
    return 0;
  }
  if (seen - task == MAX_NESTING) __heddle_fault("a task has set one nestable lock 65,536 times");
  __atomic_store_n(lock, seen + 1, __ATOMIC_RELAXED);
  return seen + 1 - task;
}
ALIAS(omp_test_nest_lock_, omp_test_nest_lock);

void omp_set_nest_lock(u64 *lock) {
  while (!omp_test_nest_lock(lock)) continue;
}
ALIAS(omp_set_nest_lock_, omp_set_nest_lock);

void omp_unset_nest_lock(u64 *lock) {
  u64 held = __atomic_load_n(lock, __ATOMIC_RELAXED) - 1;
  __atomic_store_n(lock, held & MAX_NESTING ? held : 0, __ATOMIC_RELEASE);
}
ALIAS(omp_unset_nest_lock_, omp_unset_nest_lock);
