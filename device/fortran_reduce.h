// What the intrinsics with DIM and MASK arguments share: each line along one axis gives one element of the result.
#pragma once
#include "fortran.h"

typedef const struct array *input;

// gfortran calls `name` without a mask, `mname` with an array and `sname` with a scalar. Either may be absent.
struct mask {
  input array;
  const int *scalar;
};

struct line {
  const char *data;
  long stride;
  long length;
  const char *mask;
  long mask_stride;
  char *result;
};

static inline bool is_selected(const struct line *line, long i) {
  return !line->mask || is_true(line->mask + i * line->mask_stride);
}

// Provides the result, and returns its size.
long __heddle_begin_lines(struct array *result, size_t result_bytes, input array, long dim);
void __heddle_get_line(struct line *line, input array, int axis, struct mask mask, long n);

#define FOR_EACH_LINE(line, result_bytes)                                                                              \
  struct line line;                                                                                                    \
  for (long n = 0, lines = __heddle_begin_lines(result, result_bytes, array, *dim);                                    \
       n < lines &&                                                                                                    \
       (__heddle_get_line(&line, array, *dim - 1, mask, n), line.result = __heddle_element(result, n), true);          \
       n++)
