// OpenMP's control variables, and the Fortran forms of its routines.
#pragma once
#include "heddle.h"

// One for each task. Only one level of `parallel` can have several threads, so a context needs no pointer to its
// parent, which another thread might own.
struct context {
  int level;
  // The level that has several threads, or 0, and this task's ancestor there.
  int active_level;
  int active_thread_num;
  int active_team_size;
  int thread_limit;
  // 0 for the default.
  int num_threads;
  int max_active_levels;
  unsigned schedule;
  int chunk;
  int default_device;
  // The explicit tasks around this one, itself included.
  int task_depth;
  bool dynamic;
  bool final;
  uintptr_t allocator;
  struct event *events;
};

_Static_assert(sizeof(struct context) <= 128, "lowering reserves 128 bytes for a context");

enum { SCHEDULE_STATIC = 1, SCHEDULE_DYNAMIC, SCHEDULE_GUIDED, SCHEDULE_AUTO };
enum { NULL_ALLOCATOR, DEFAULT_ALLOCATOR };

static inline struct context *context(void) { return __heddle_context(); }

static inline int saturate(long value) {
  return value > __INT_MAX__ ? __INT_MAX__ : value < -__INT_MAX__ ? -__INT_MAX__ : value;
}

// A routine without arguments, for C and Fortran.
#define QUERY(name, value)                                                                                             \
  int name(void) { return value; }                                                                                     \
  ALIAS(name##_, name)

// The Fortran forms of a routine that takes one integer or logical; `use` is `return` or nothing.
#define FORTRAN_FORMS(type, use, name)                                                                                 \
  type name##_(const int *value) { use name(*value); }                                                                 \
  type name##_8_(const long *value) { use name(saturate(*value)); }
