// RESHAPE, SPREAD, PACK and UNPACK, for elements of any type.
#include "fortran.h"

typedef const struct array *input;

static long integer_at(input array, long n) {
  return __heddle_load_integer(__heddle_element(array, n), array->element_bytes);
}

static void set_element(input result, long n, const void *value) {
  __heddle_copy(__heddle_element(result, n), value, result->element_bytes);
}

// Room for a descriptor of any rank.
union view {
  struct array array;
  char room[sizeof(struct array) + MAX_RANK * sizeof(struct dimension)];
};

static void permute(struct array *view, input array, input order) {
  *view = *array;
  unsigned seen = 0;
  for (int axis = 0; axis < array->rank; axis++) {
    long from = integer_at(order, axis) - 1;
    if (from < 0 || from >= array->rank || seen >> from & 1)
      _gfortran_runtime_error("the ORDER argument of RESHAPE is no permutation");
    seen |= 1 << from;
    view->dimensions[axis] = array->dimensions[from];
  }
}

NOINLINE void _gfortran_reshape(struct array *result, input source, input shape, input pad, input order) {
  long extents[MAX_RANK];
  int rank = extent(shape, 0);
  for (int axis = 0; axis < rank; axis++) extents[axis] = integer_at(shape, axis) > 0 ? integer_at(shape, axis) : 0;
  __heddle_provide(result, rank, extents, source->element_bytes);
  union view permuted;
  if (order) {
    permute(&permuted.array, result, order);
    result = &permuted.array;
  }
  long size = _gfortran_size0(result), given = _gfortran_size0(source), padding = pad ? _gfortran_size0(pad) : 0;
  if (given < size && !padding)
    _gfortran_runtime_error("the SOURCE argument of RESHAPE has %ld elements, but needs %ld", given, size);
  for (long n = 0; n < size; n++)
    set_element(result, n, n < given ? __heddle_element(source, n) : __heddle_element(pad, (n - given) % padding));
}

ALIAS(_gfortran_reshape_4, _gfortran_reshape);
ALIAS(_gfortran_reshape_8, _gfortran_reshape);
ALIAS(_gfortran_reshape_16, _gfortran_reshape);
ALIAS(_gfortran_reshape_r4, _gfortran_reshape);
ALIAS(_gfortran_reshape_r8, _gfortran_reshape);
ALIAS(_gfortran_reshape_c4, _gfortran_reshape);
ALIAS(_gfortran_reshape_c8, _gfortran_reshape);

NOINLINE void _gfortran_spread(struct array *result, input source, const long *dim, const long *wanted) {
  int added = __heddle_axis(*dim, source->rank + 1, "SPREAD");
  long copies = *wanted > 0 ? *wanted : 0, size = _gfortran_size0(source), extents[MAX_RANK];
  for (int axis = 0; axis <= source->rank; axis++)
    extents[axis] = axis == added ? copies : extent(source, axis - (axis > added));
  __heddle_provide(result, source->rank + 1, extents, source->element_bytes);
  for (long n = 0; n < size; n++) {
    char *line = __heddle_line(result, added, n), *value = __heddle_element(source, n);
    for (long copy = 0; copy < copies; copy++)
      __heddle_copy(line + copy * stride_bytes(result, added), value, source->element_bytes);
  }
}

void _gfortran_spread_scalar(struct array *result, char *source, const long *dim, const long *copies) {
  _gfortran_spread(result, &(struct array){.data = source, .element_bytes = result->element_bytes}, dim, copies);
}

// An array without dimensions gives the same element for every number.
#define SCALAR(value) (&(struct array){.data = (char *)(value)})

NOINLINE void _gfortran_pack(struct array *result, input array, input mask, input vector) {
  long size = _gfortran_size0(array), length = vector ? extent(vector, 0) : 0, packed = 0;
  for (long n = 0; n < size && !vector; n++) length += is_true(__heddle_element(mask, n));
  __heddle_provide(result, 1, &length, array->element_bytes);
  for (long n = 0; n < size && packed < length; n++)
    if (is_true(__heddle_element(mask, n))) set_element(result, packed++, __heddle_element(array, n));
  for (; packed < length; packed++) set_element(result, packed, __heddle_element(vector, packed));
}

void _gfortran_pack_s(struct array *result, input array, const int *mask, input vector) {
  _gfortran_pack(result, array, SCALAR(mask), vector);
}

NOINLINE void _gfortran_unpack1(struct array *result, input vector, input mask, input field) {
  long extents[MAX_RANK], size = _gfortran_size0(mask), taken = 0;
  for (int axis = 0; axis < mask->rank; axis++) extents[axis] = extent(mask, axis);
  __heddle_provide(result, mask->rank, extents, vector->element_bytes);
  for (long n = 0; n < size; n++) {
    bool selected = is_true(__heddle_element(mask, n));
    set_element(result, n, selected ? __heddle_element(vector, taken++) : __heddle_element(field, n));
  }
}

void _gfortran_unpack0(struct array *result, input vector, input mask, const void *field) {
  _gfortran_unpack1(result, vector, mask, SCALAR(field));
}

// The forms for characters take lengths too, which the descriptors already have.
#define FOR_CHARACTERS(name, suffix, ...)                                                                              \
  void _gfortran_##name##_char##suffix(struct array *result, size_t length UNUSED, void *a, void *b, void *c,          \
                                       void *d UNUSED) {                                                               \
    _gfortran_##name##suffix(result, __VA_ARGS__);                                                                     \
  }                                                                                                                    \
  ALIAS(_gfortran_##name##_char4##suffix, _gfortran_##name##_char##suffix)

FOR_CHARACTERS(reshape, , a, b, c, d);
FOR_CHARACTERS(spread, , a, b, c);
FOR_CHARACTERS(spread, _scalar, a, b, c);
FOR_CHARACTERS(pack, , a, b, c);
FOR_CHARACTERS(pack_s, , a, b, c);
FOR_CHARACTERS(unpack0, , a, b, c);
FOR_CHARACTERS(unpack1, , a, b, c);
