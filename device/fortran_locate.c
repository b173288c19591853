// MAXLOC, MINLOC, FINDLOC, and MAXVAL and MINVAL of texts, over a whole array (the names with 0) or along one axis
// (those with 1).
#include "fortran_reduce.h"

int _gfortran_compare_string(size_t a_length, const void *a, size_t b_length, const void *b);

enum order { LESS = -1, EQUAL, GREATER, UNORDERED };

struct search {
  // GREATER for MAXLOC, LESS for MINLOC and EQUAL for FINDLOC.
  enum order wanted;
  bool back;
  int result_bytes;
  // What elements are compared with: FINDLOC's value, or the best so far.
  const char *reference;
  size_t reference_bytes;
};

#define ORDER(a, b) ((a) < (b) ? LESS : (a) > (b) ? GREATER : (a) == (b) ? EQUAL : UNORDERED)

static enum order compare_reals(const char *a, const char *b, size_t bytes) {
  if (bytes == sizeof(float)) return ORDER(*(const float *)a, *(const float *)b);
  return ORDER(*(const double *)a, *(const double *)b);
}

static enum order compare(input array, const char *element, const char *other, size_t other_bytes) {
  size_t bytes = array->element_bytes, half = bytes / 2;
  switch (array->type) {
  case TYPE_REAL: return compare_reals(element, other, bytes);
  case TYPE_COMPLEX:
    return compare_reals(element, other, half) || compare_reals(element + half, other + half, half) ? UNORDERED : EQUAL;
  case TYPE_CHARACTER: return _gfortran_compare_string(bytes, element, other_bytes, other);
  default: return ORDER(__heddle_load_integer(element, bytes), __heddle_load_integer(other, bytes));
  }
}

// Whether `element` takes the place of what has been found before it, if anything has.
static bool improves(struct search *search, input array, const char *element, bool found) {
  if (search->wanted == EQUAL)
    return (!found || search->back) && compare(array, element, search->reference, search->reference_bytes) == EQUAL;
  size_t bytes = array->element_bytes;
  enum order order = found ? compare(array, element, search->reference, bytes) : search->wanted;
  // Any number beats NaN.
  bool better = order == UNORDERED ? compare(array, element, element, bytes) == EQUAL
                                   : order == search->wanted || (order == EQUAL && search->back);
  if (better) search->reference = element;
  return better;
}

// Returns a position from 1, or 0 if the line has nothing better.
NOINLINE static long search_line(struct search *search, input array, const struct line *line, bool found) {
  long position = 0;
  for (long i = 0; i < line->length; i++)
    if (is_selected(line, i) && improves(search, array, line->data + i * line->stride, found || position))
      position = i + 1;
  return position;
}

NOINLINE static void locate1(struct array *result, input array, const long *dim, struct mask mask,
                             struct search search) {
  FOR_EACH_LINE(line, search.result_bytes) {
    __heddle_store_integer(line.result, search.result_bytes, search_line(&search, array, &line, false));
  }
}

// Returns the number of an element, from 0, or -1.
static long search_all(struct search *search, input array, struct mask mask) {
  long length = extent(array, 0), lines = length ? _gfortran_size0(array) / length : 0, best = -1;
  for (long n = 0; n < lines; n++) {
    struct line line;
    __heddle_get_line(&line, array, 0, mask, n);
    long position = search_line(search, array, &line, best >= 0);
    if (position) best = n * length + position - 1;
  }
  return best;
}

NOINLINE static void locate0(struct array *result, input array, struct mask mask, struct search search) {
  long rank = array->rank, best = search_all(&search, array, mask);
  __heddle_provide(result, 1, &rank, search.result_bytes);
  for (int axis = 0; axis < rank; axis++) {
    long subscript = best < 0 ? 0 : best % extent(array, axis) + 1;
    __heddle_store_integer(__heddle_element(result, axis), search.result_bytes, subscript);
    best = best < 0 ? best : best / extent(array, axis);
  }
}

// Each `define` below is used with the prefix, parameter and value of each kind of mask.
#define NO_MASK_PARAMETER int back
#define NO_MASK_VALUE                                                                                                  \
  (struct mask) { 0 }
#define ARRAY_MASK_PARAMETER input mask, int back
#define ARRAY_MASK_VALUE                                                                                               \
  (struct mask) { .array = mask }
#define SCALAR_MASK_PARAMETER const int *mask, int back
#define SCALAR_MASK_VALUE                                                                                              \
  (struct mask) { .scalar = mask }
#define FOR_MASKS(define, ...)                                                                                         \
  define(, NO_MASK, __VA_ARGS__);                                                                                      \
  define(m, ARRAY_MASK, __VA_ARGS__);                                                                                  \
  define(s, SCALAR_MASK, __VA_ARGS__)

#define OTHER_TYPES(name)                                                                                              \
  ALIAS(name##_i1, name##_i4);                                                                                         \
  ALIAS(name##_i2, name##_i4);                                                                                         \
  ALIAS(name##_i8, name##_i4);                                                                                         \
  ALIAS(name##_r4, name##_i4);                                                                                         \
  ALIAS(name##_r8, name##_i4);                                                                                         \
  ALIAS(name##_s1, name##_i4)

#define EXTREMUM(prefix, masking, name, kind, order)                                                                   \
  void _gfortran_##prefix##name##0_##kind##_i4(struct array *result, input array, masking##_PARAMETER) {               \
    locate0(result, array, masking##_VALUE, (struct search){order, back, kind, NULL, 0});                              \
  }                                                                                                                    \
  void _gfortran_##prefix##name##1_##kind##_i4(struct array *result, input array, const long *dim,                     \
                                               masking##_PARAMETER) {                                                  \
    locate1(result, array, dim, masking##_VALUE, (struct search){order, back, kind, NULL, 0});                         \
  }                                                                                                                    \
  OTHER_TYPES(_gfortran_##prefix##name##0_##kind);                                                                     \
  OTHER_TYPES(_gfortran_##prefix##name##1_##kind)

FOR_MASKS(EXTREMUM, maxloc, 4, GREATER);
FOR_MASKS(EXTREMUM, maxloc, 8, GREATER);
FOR_MASKS(EXTREMUM, minloc, 4, LESS);
FOR_MASKS(EXTREMUM, minloc, 8, LESS);

// A number comes by value, and a text by address with two lengths at the end.
#define NUMBER_LENGTHS
#define NUMBER_SEARCH                                                                                                  \
  (struct search) { EQUAL, back, sizeof(long), (const char *)&value, sizeof value }
#define TEXT_LENGTHS , size_t element_length UNUSED, size_t length
#define TEXT_SEARCH                                                                                                    \
  (struct search) { EQUAL, back, sizeof(long), value, length }

#define FIND(prefix, masking, kind, type, class)                                                                       \
  void _gfortran_##prefix##findloc0_##kind(struct array *result, input array, type value,                              \
                                           masking##_PARAMETER class##_LENGTHS) {                                      \
    locate0(result, array, masking##_VALUE, class##_SEARCH);                                                           \
  }                                                                                                                    \
  void _gfortran_##prefix##findloc1_##kind(struct array *result, input array, type value, const long *dim,             \
                                           masking##_PARAMETER class##_LENGTHS) {                                      \
    locate1(result, array, dim, masking##_VALUE, class##_SEARCH);                                                      \
  }

FOR_MASKS(FIND, i1, signed char, NUMBER);
FOR_MASKS(FIND, i2, short, NUMBER);
FOR_MASKS(FIND, i4, int, NUMBER);
FOR_MASKS(FIND, i8, long, NUMBER);
FOR_MASKS(FIND, r4, float, NUMBER);
FOR_MASKS(FIND, r8, double, NUMBER);
FOR_MASKS(FIND, c4, _Complex float, NUMBER);
FOR_MASKS(FIND, c8, _Complex double, NUMBER);
FOR_MASKS(FIND, s1, const char *, TEXT);

// The names with 2 search a vector of texts, and return the position.
#define FIND_IN_VECTOR(prefix, masking, kind)                                                                          \
  long _gfortran_##prefix##findloc2_##kind(input array, const char *value, masking##_PARAMETER TEXT_LENGTHS) {         \
    struct line line;                                                                                                  \
    __heddle_get_line(&line, array, 0, masking##_VALUE, 0);                                                            \
    return search_line(&TEXT_SEARCH, array, &line, false);                                                             \
  }

FOR_MASKS(FIND_IN_VECTOR, s1);

// maxloc2 and minloc2 are left out: gfortran 12 passes them an argument that libgfortran does not declare.

// MAXVAL and MINVAL of no texts are the least and the greatest possible one.
static void store_text(char *to, size_t length, const struct search *search) {
  if (search->reference)
    __builtin_memcpy(to, search->reference, length);
  else
    __builtin_memset(to, search->wanted == GREATER ? 0 : 0xff, length);
}

NOINLINE static void select_text0(char *result, input array, struct mask mask, enum order wanted) {
  struct search search = {.wanted = wanted};
  search_all(&search, array, mask);
  store_text(result, array->element_bytes, &search);
}

NOINLINE static void select_text1(struct array *result, input array, const long *dim, struct mask mask,
                                  enum order wanted) {
  FOR_EACH_LINE(line, array->element_bytes) {
    struct search search = {.wanted = wanted};
    search_line(&search, array, &line, false);
    store_text(line.result, array->element_bytes, &search);
  }
}

#define NO_MASK_BEFORE_LENGTH
#define ARRAY_MASK_BEFORE_LENGTH , input mask
#define SCALAR_MASK_BEFORE_LENGTH , const int *mask

#define EXTREME_TEXT(prefix, masking, name, order)                                                                     \
  void _gfortran_##prefix##name##0_s1(char *result, size_t length UNUSED, input array masking##_BEFORE_LENGTH) {       \
    select_text0(result, array, masking##_VALUE, order);                                                               \
  }                                                                                                                    \
  void _gfortran_##prefix##name##1_s1(struct array * result, size_t length UNUSED, input array,                        \
                                      const long *dim masking##_BEFORE_LENGTH) {                                       \
    select_text1(result, array, dim, masking##_VALUE, order);                                                          \
  }

FOR_MASKS(EXTREME_TEXT, maxval, GREATER);
FOR_MASKS(EXTREME_TEXT, minval, LESS);
