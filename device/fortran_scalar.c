// The scalar intrinsics that gfortran leaves to its library.
#include "fortran.h"

#define ISHFTC(kind, type)                                                                                             \
  type _gfortran_ishftc##kind(type value, int shift, int size) {                                                       \
    int left = shift < 0 ? shift + size : shift;                                                                       \
    if (left == 0 || left == size) return value;                                                                       \
    type mask = (type)-1 >> (8 * kind - size), field = value & mask;                                                   \
    return (value & ~mask) | ((field << left | field >> (size - left)) & mask);                                        \
  }

ISHFTC(4, u32)
ISHFTC(8, u64)
ISHFTC(16, unsigned __int128)

double __nv_erfcx(double x);
double _gfortran_erfc_scaled_r8(double x) { return __nv_erfcx(x); }

float __nv_erfcxf(float x);
float _gfortran_erfc_scaled_r4(float x) { return __nv_erfcxf(x); }

int _gfortran_selected_int_kind(const int *range) {
  return *range <= 2 ? 1 : *range <= 4 ? 2 : *range <= 9 ? 4 : *range <= 18 ? 8 : *range <= 38 ? 16 : -1;
}

// The kinds are the host's.
int _gfortran_selected_real_kind2008(const int *precision, const int *range, const int *radix) {
  int digits = precision ? *precision : 0, exponent = range ? *range : 0;
  if (radix && *radix != 2) return -5;
  if (digits <= 6 && exponent <= 37) return 4;
  if (digits <= 15 && exponent <= 307) return 8;
  if (__LDBL_MANT_DIG__ == 64 && digits <= 18 && exponent <= 4931) return 10;
  return digits <= 33 && exponent <= 4931 ? 16 : -(digits > 33) - 2 * (exponent > 4931);
}

void _gfortran_system_clock_8(long *count, long *rate, long *most) {
  if (count) *count = __heddle_clock();
  if (rate) *rate = 1000000000;
  if (most) *most = __LONG_MAX__;
}

void _gfortran_system_clock_4(int *count, int *rate, int *most) {
  if (count) *count = __heddle_clock() / 1000000 & __INT_MAX__;
  if (rate) *rate = 1000;
  if (most) *most = __INT_MAX__;
}

void _gfortran_cpu_time_8(double *seconds) { *seconds = __heddle_clock() * 1e-9; }

void _gfortran_cpu_time_4(float *seconds) { *seconds = __heddle_clock() * 1e-9; }

// The start of the table that gfortran makes for each extensible type.
struct type_table {
  int hash;
  size_t size;
  const struct type_table *extends;
};

int _gfortran_is_extension_of(const struct type_table *type, const struct type_table *ancestor) {
  while (type && type->hash != ancestor->hash) type = type->extends;
  return type != NULL;
}
