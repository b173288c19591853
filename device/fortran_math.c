// Trigonometry in degrees, and runs of Bessel functions.
#include "fortran.h"

double fmod(double x, double y), sinpi(double x), cospi(double x), jn(int n, double x), yn(int n, double x);

// Reducing first keeps large angles exact.
double _gfortran_sind_r8(double x) { return sinpi(fmod(x, 360) / 180); }
double _gfortran_cosd_r8(double x) { return cospi(fmod(x, 360) / 180); }
double _gfortran_tand_r8(double x) { return _gfortran_sind_r8(x) / _gfortran_cosd_r8(x); }
float _gfortran_sind_r4(float x) { return _gfortran_sind_r8(x); }
float _gfortran_cosd_r4(float x) { return _gfortran_cosd_r8(x); }
float _gfortran_tand_r4(float x) { return _gfortran_tand_r8(x); }

#define BESSEL(name, kind, real)                                                                                       \
  void _gfortran_bessel_##name##_##kind(struct array *result, int first, int last, real x) {                           \
    long count = last < first ? 0 : last - first + 1;                                                                  \
    __heddle_provide(result, 1, &count, sizeof(real));                                                                 \
    for (long n = 0; n < count; n++) *(real *)__heddle_element(result, n) = name(first + n, x);                        \
  }

BESSEL(jn, r4, float)
BESSEL(jn, r8, double)
BESSEL(yn, r4, float)
BESSEL(yn, r8, double)
