// The parts of the IEEE modules that gfortran does not expand itself. A device has no flags or modes.
#include "heddle.h"

void _gfortran_ieee_procedure_entry(void *state UNUSED) {}
ALIAS(_gfortran_ieee_procedure_exit, _gfortran_ieee_procedure_entry);

// The negative classes mirror the positive ones.
enum { SIGNALING_NAN = 1, QUIET_NAN, NEGATIVE_ZERO = 6, ZERO, SUBNORMAL, NORMAL, INFINITE };

struct class {
  int code;
};

static int opposite(int code) { return NEGATIVE_ZERO + ZERO - code; }

int __ieee_arithmetic_MOD_ieee_class_type_eq(const struct class *a, const struct class *b) {
  return a->code == b->code;
}

int __ieee_arithmetic_MOD_ieee_class_type_ne(const struct class *a, const struct class *b) {
  return a->code != b->code;
}

#define CLASSES(kind, real, word, prefix)                                                                              \
  union bits##kind {                                                                                                   \
    real value;                                                                                                        \
    word bits;                                                                                                         \
  };                                                                                                                   \
  struct class __ieee_arithmetic_MOD_ieee_class_##kind(const real *x) {                                                \
    if (__builtin_isnan(*x))                                                                                           \
      return (struct class){(union bits##kind){*x}.bits >> (prefix##_MANT_DIG__ - 2) & 1 ? QUIET_NAN : SIGNALING_NAN}; \
    real size = *x < 0 ? -*x : *x;                                                                                     \
    int code = size == 0 ? ZERO : size < prefix##_MIN__ ? SUBNORMAL : size <= prefix##_MAX__ ? NORMAL : INFINITE;      \
    return (struct class){__builtin_signbit(*x) ? opposite(code) : code};                                              \
  }                                                                                                                    \
  real __ieee_arithmetic_MOD_ieee_value_##kind(const real *mold UNUSED, const struct class *class) {                   \
    int code = class->code;                                                                                            \
    word infinity = (union bits##kind){__builtin_inf()}.bits, quiet = (word)1 << (prefix##_MANT_DIG__ - 2);            \
    if (code <= QUIET_NAN)                                                                                             \
      return (union bits##kind){.bits = infinity | (code == SIGNALING_NAN ? quiet / 2 : quiet)}.value;                 \
    int positive = code < ZERO ? opposite(code) : code;                                                                \
    real size = positive == ZERO        ? 0                                                                            \
                : positive == SUBNORMAL ? prefix##_MIN__ / 2                                                           \
                : positive == NORMAL    ? 42                                                                           \
                                        : __builtin_inf();                                                                \
    return code < ZERO ? -size : size;                                                                                 \
  }

CLASSES(4, float, u32, __FLT)
CLASSES(8, double, u64, __DBL)
