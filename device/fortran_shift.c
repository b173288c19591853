// CSHIFT and EOSHIFT, for elements of any type.
#include "fortran.h"

typedef const struct array *input;

// How a call differs from the others that share the one worker.
enum form {
  CIRCULAR = 1,
  // The argument is a descriptor, not the address of a scalar.
  SHIFT_ARRAY = 2,
  BOUNDARY_ARRAY = 4,
};

// Without a boundary, numbers become 0 and characters blanks. `character_kind` is 0 for other types.
static void clear(char *element, size_t bytes, int character_kind) {
  for (size_t i = 0; i < bytes; i++) element[i] = character_kind && i % character_kind == 0 ? ' ' : 0;
}

NOINLINE static void shift_lines(struct array *result, input array, const void *shifts, const void *boundary,
                                 const void *dim, int integer_kind, enum form form, int character_kind) {
  int axis = __heddle_axis(dim ? __heddle_load_integer(dim, integer_kind) : 1, array->rank, "a shift");
  long extents[MAX_RANK], length = extent(array, axis);
  for (int each = 0; each < array->rank; each++) extents[each] = extent(array, each);
  size_t bytes = array->element_bytes;
  __heddle_provide(result, array->rank, extents, bytes);

  long lines = length ? _gfortran_size0(array) / length : 0;
  for (long n = 0; n < lines; n++) {
    long shift = __heddle_load_integer(form & SHIFT_ARRAY ? __heddle_element(shifts, n) : shifts, integer_kind);
    if (form & CIRCULAR) shift = (shift % length + length) % length;
    const char *fill = boundary && form & BOUNDARY_ARRAY ? __heddle_element(boundary, n) : boundary;
    const char *from = __heddle_line(array, axis, n);
    char *to = __heddle_line(result, axis, n);
    for (long i = 0; i < length; i++, to += stride_bytes(result, axis)) {
      u64 source = (u64)i + shift;
      if (form & CIRCULAR && source >= (u64)length) source -= length;
      if (source < (u64)length)
        __heddle_copy(to, from + (long)source * stride_bytes(array, axis), bytes);
      else if (fill)
        __heddle_copy(to, fill, bytes);
      else
        clear(to, bytes, character_kind);
    }
  }
}

#define CHARACTER_START struct array *result, size_t length UNUSED
#define PLAIN_START struct array *result
#define CSHIFT(name, start, ...)                                                                                       \
  void _gfortran_##name(start##_START, input array, void *shifts, void *dim) {                                         \
    shift_lines(result, array, shifts, NULL, dim, __VA_ARGS__);                                                        \
  }
#define EOSHIFT(name, start, ...)                                                                                      \
  void _gfortran_##name(start##_START, input array, void *shifts, void *boundary, void *dim) {                         \
    shift_lines(result, array, shifts, boundary, dim, __VA_ARGS__);                                                    \
  }
#define FOR_TYPES(define, name, kind, form)                                                                            \
  define(name##_##kind, PLAIN, kind, form, 0) define(name##_##kind##_char, CHARACTER, kind, form, 1)                   \
      define(name##_##kind##_char4, CHARACTER, kind, form, 4)

FOR_TYPES(CSHIFT, cshift0, 1, CIRCULAR)
FOR_TYPES(CSHIFT, cshift0, 2, CIRCULAR)
FOR_TYPES(CSHIFT, cshift0, 4, CIRCULAR)
FOR_TYPES(CSHIFT, cshift0, 8, CIRCULAR)
FOR_TYPES(CSHIFT, cshift1, 4, CIRCULAR | SHIFT_ARRAY)
FOR_TYPES(CSHIFT, cshift1, 8, CIRCULAR | SHIFT_ARRAY)
FOR_TYPES(EOSHIFT, eoshift0, 1, 0)
FOR_TYPES(EOSHIFT, eoshift0, 2, 0)
FOR_TYPES(EOSHIFT, eoshift0, 4, 0)
FOR_TYPES(EOSHIFT, eoshift0, 8, 0)
FOR_TYPES(EOSHIFT, eoshift1, 4, SHIFT_ARRAY)
FOR_TYPES(EOSHIFT, eoshift1, 8, SHIFT_ARRAY)
FOR_TYPES(EOSHIFT, eoshift2, 1, BOUNDARY_ARRAY)
FOR_TYPES(EOSHIFT, eoshift2, 2, BOUNDARY_ARRAY)
FOR_TYPES(EOSHIFT, eoshift2, 4, BOUNDARY_ARRAY)
FOR_TYPES(EOSHIFT, eoshift2, 8, BOUNDARY_ARRAY)
FOR_TYPES(EOSHIFT, eoshift3, 4, SHIFT_ARRAY | BOUNDARY_ARRAY)
FOR_TYPES(EOSHIFT, eoshift3, 8, SHIFT_ARRAY | BOUNDARY_ARRAY)
