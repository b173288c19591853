// Powers with integer exponents. Each multiplies in the same order as the host's library, to give the same bits.
#include "heddle.h"

// The magnitude of `n` is the exponent.
#define BY_SQUARING(type, x, n)                                                                                        \
  ({                                                                                                                   \
    type power = 1, square = x;                                                                                        \
    for (u64 bits = n < 0 ? -(u64)n : (u64)n; bits; bits >>= 1) {                                                      \
      if (bits & 1) power *= square;                                                                                   \
      square *= square;                                                                                                \
    }                                                                                                                  \
    power;                                                                                                             \
  })

#define GCC_POWER(name, type)                                                                                          \
  type name(type x, int n) {                                                                                           \
    type result = BY_SQUARING(type, x, n);                                                                             \
    return n < 0 ? 1 / result : result;                                                                                \
  }

GCC_POWER(__powisf2, float)
GCC_POWER(__powidf2, double)

#define FORTRAN_POWER(kind, type)                                                                                      \
  type _gfortran_pow_##kind##_i8(type x, long n) { return BY_SQUARING(type, n < 0 ? 1 / x : x, n); }                   \
  type _gfortran_pow_##kind##_i4(type x, int n) { return _gfortran_pow_##kind##_i8(x, n); }

FORTRAN_POWER(r4, float)
FORTRAN_POWER(r8, double)
FORTRAN_POWER(c4, _Complex float)
FORTRAN_POWER(c8, _Complex double)

#define INTEGER_POWER(kinds, type, exponent_type)                                                                      \
  type _gfortran_pow_##kinds(type x, exponent_type n) {                                                                \
    return n < 0 && x != 1 && x != (type)-1 ? 0 : BY_SQUARING(type, x, n);                                             \
  }

// Overflow wraps, as it does on the host.
INTEGER_POWER(i4_i4, u32, int)
INTEGER_POWER(i4_i8, u32, long)
INTEGER_POWER(i8_i4, u64, int)
INTEGER_POWER(i8_i8, u64, long)
INTEGER_POWER(i16_i4, unsigned __int128, int)
INTEGER_POWER(i16_i8, unsigned __int128, long)
