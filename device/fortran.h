// gfortran's array descriptors, unchanged since GCC 8.
#pragma once
#include "heddle.h"

enum { MAX_RANK = 15 };

enum type { TYPE_INTEGER = 1, TYPE_LOGICAL, TYPE_REAL, TYPE_COMPLEX, TYPE_DERIVED, TYPE_CHARACTER };

struct dimension {
  // In elements.
  long stride;
  long lower;
  long upper;
};

struct array {
  // The first element.
  char *data;
  long offset;
  size_t element_bytes;
  int version;
  signed char rank;
  signed char type;
  short attribute;
  long span;
  struct dimension dimensions[];
};

NORETURN void _gfortran_runtime_error(const char *format, ...);

static inline long extent(const struct array *array, int axis) {
  long count = array->dimensions[axis].upper - array->dimensions[axis].lower + 1;
  return count > 0 ? count : 0;
}

static inline long stride_bytes(const struct array *array, int axis) {
  return array->dimensions[axis].stride * (long)array->element_bytes;
}

long _gfortran_size0(const struct array *array);
// The element that has number `n`, from 0, in array element order.
char *__heddle_element(const struct array *array, long n);
// The start of the `n`th of the lines that run along `axis`.
char *__heddle_line(const struct array *array, int axis, long n);
// Like malloc, but running out is an error.
void *__heddle_allocate(size_t bytes);
// Allocates an intrinsic's result, unless the caller has provided it.
void __heddle_provide(struct array *result, int rank, const long *extents, size_t element_bytes);
// Turns the argument `dim` into an axis, from 0, below `rank`.
int __heddle_axis(long dim, int rank, const char *intrinsic);
// Integers and logicals of any kind.
long __heddle_load_integer(const void *at, size_t bytes);
void __heddle_store_integer(void *at, size_t bytes, long value);
// Copies one element.
void __heddle_copy(void *to, const void *from, size_t bytes);

// A logical of any kind has its value in its first byte.
static inline bool is_true(const void *logical) { return *(const char *)logical; }
