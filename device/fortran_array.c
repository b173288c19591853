// Walking over arrays of any rank and type, and the inquiries and packing that gfortran leaves to its library.
#include "fortran.h"

long _gfortran_size0(const struct array *array) {
  long size = 1;
  for (int axis = 0; axis < array->rank; axis++) size *= extent(array, axis);
  return size;
}

char *__heddle_line(const struct array *array, int skipped, long n) {
  char *at = array->data;
  for (int axis = 0; axis < array->rank && n; axis++) {
    if (axis == skipped) continue;
    long count = extent(array, axis), index = n;
    // Division is slow, and the last axis never needs it.
    if (n < count || !count) {
      n = 0;
    } else {
      n /= count;
      index -= n * count;
    }
    at += index * stride_bytes(array, axis);
  }
  return at;
}

char *__heddle_element(const struct array *array, long n) { return __heddle_line(array, -1, n); }

void *__heddle_allocate(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) __heddle_fault("there is no memory for a temporary array or string");
  return memory;
}

void __heddle_provide(struct array *result, int rank, const long *extents, size_t element_bytes) {
  result->rank = rank;
  result->element_bytes = element_bytes;
  if (result->data) return;
  long size = 1;
  for (int axis = 0; axis < rank; axis++) {
    result->dimensions[axis] = (struct dimension){size, 0, extents[axis] - 1};
    size *= extents[axis];
  }
  result->offset = 0;
  result->data = __heddle_allocate(size * element_bytes);
}

int __heddle_axis(long dim, int rank, const char *intrinsic) {
  if (dim < 1 || dim > rank)
    _gfortran_runtime_error("the DIM argument of %s is %ld, but must be from 1 to %d", intrinsic, dim, rank);
  return dim - 1;
}

long __heddle_load_integer(const void *at, size_t bytes) {
  switch (bytes) {
  case 1: return *(const signed char *)at;
  case 2: return *(const short *)at;
  case 4: return *(const int *)at;
  default: return *(const long *)at;
  }
}

void __heddle_store_integer(void *at, size_t bytes, long value) {
  if (bytes == 1)
    *(signed char *)at = value;
  else if (bytes == 2)
    *(short *)at = value;
  else if (bytes == 4)
    *(int *)at = value;
  else if (bytes == 8)
    *(long *)at = value;
  else
    *(__int128 *)at = value;
}

void __heddle_copy(void *to, const void *from, size_t bytes) {
  if (((uintptr_t)to | (uintptr_t)from | bytes) % sizeof(u32)) {
    __builtin_memcpy(to, from, bytes);
    return;
  }
  for (size_t i = 0; i < bytes / sizeof(u32); i++) ((u32 *)to)[i] = ((const u32 *)from)[i];
}

int _gfortran_is_contiguous0(const struct array *array) {
  long expected = 1;
  for (int axis = 0; axis < array->rank; axis++) {
    if (array->dimensions[axis].stride != expected) return false;
    expected *= extent(array, axis);
  }
  return true;
}

int _gfortran_associated(const struct array *pointer, const struct array *target) {
  if (!pointer->data || pointer->data != target->data || pointer->element_bytes != target->element_bytes ||
      pointer->type != target->type || pointer->rank != target->rank)
    return false;
  for (int axis = 0; axis < pointer->rank; axis++) {
    long count = extent(pointer, axis);
    if (!count || count != extent(target, axis)) return false;
    if (count > 1 && pointer->dimensions[axis].stride != target->dimensions[axis].stride) return false;
  }
  return true;
}

NOINLINE static void *gather(const struct array *array) {
  long size = _gfortran_size0(array);
  if (!size) return array->data;
  char *packed = __heddle_allocate(size * array->element_bytes);
  for (long n = 0; n < size; n++)
    __heddle_copy(packed + n * array->element_bytes, __heddle_element(array, n), array->element_bytes);
  return packed;
}

// The caller frees the result if it is not the array's own data.
void *_gfortran_internal_pack(const struct array *array) {
  return !array->data || _gfortran_is_contiguous0(array) ? array->data : gather(array);
}

NOINLINE void _gfortran_internal_unpack(const struct array *array, const char *packed) {
  if (!packed || packed == array->data) return;
  long size = _gfortran_size0(array);
  for (long n = 0; n < size; n++)
    __heddle_copy(__heddle_element(array, n), packed + n * array->element_bytes, array->element_bytes);
}
