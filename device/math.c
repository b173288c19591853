// The functions of <math.h> that NVIDIA's libdevice or the hardware has.
#include "heddle.h"

#define WRAP(result, name, parameters, arguments)                                                                      \
  result __nv_##name parameters;                                                                                       \
  result name parameters { return __nv_##name arguments; }
#define LIBDEVICE(name, parameters, arguments)                                                                         \
  WRAP(double, name, parameters(double), arguments)                                                                    \
  WRAP(float, name##f, parameters(float), arguments)
#define HARDWARE(name, parameters, arguments)                                                                          \
  double name parameters(double) { return __builtin_##name arguments; }                                                \
  float name##f parameters(float) { return __builtin_##name##f arguments; }

#define X(real) (real x)
#define XY(real) (real x, real y)
#define XYZ(real) (real x, real y, real z)
#define XN(real) (real x, int n)
#define NX(real) (int n, real x)
#define X_EXPONENT(real) (real x, int *exponent)
#define X_WHOLE(real) (real x, real * whole)
#define XY_QUOTIENT(real) (real x, real y, int *quotient)

HARDWARE(sqrt, X, (x))
HARDWARE(fabs, X, (x))
HARDWARE(floor, X, (x))
HARDWARE(ceil, X, (x))
HARDWARE(trunc, X, (x))
HARDWARE(rint, X, (x))
HARDWARE(copysign, XY, (x, y))
HARDWARE(fmin, XY, (x, y))
HARDWARE(fmax, XY, (x, y))
HARDWARE(fma, XYZ, (x, y, z))

LIBDEVICE(sin, X, (x))
LIBDEVICE(cos, X, (x))
LIBDEVICE(tan, X, (x))
LIBDEVICE(asin, X, (x))
LIBDEVICE(acos, X, (x))
LIBDEVICE(atan, X, (x))
LIBDEVICE(sinpi, X, (x))
LIBDEVICE(cospi, X, (x))
LIBDEVICE(sinh, X, (x))
LIBDEVICE(cosh, X, (x))
LIBDEVICE(tanh, X, (x))
LIBDEVICE(asinh, X, (x))
LIBDEVICE(acosh, X, (x))
LIBDEVICE(atanh, X, (x))
LIBDEVICE(exp, X, (x))
LIBDEVICE(exp2, X, (x))
LIBDEVICE(exp10, X, (x))
LIBDEVICE(expm1, X, (x))
LIBDEVICE(log, X, (x))
LIBDEVICE(log2, X, (x))
LIBDEVICE(log10, X, (x))
LIBDEVICE(log1p, X, (x))
LIBDEVICE(logb, X, (x))
LIBDEVICE(cbrt, X, (x))
LIBDEVICE(rsqrt, X, (x))
LIBDEVICE(erf, X, (x))
LIBDEVICE(erfc, X, (x))
LIBDEVICE(tgamma, X, (x))
LIBDEVICE(lgamma, X, (x))
LIBDEVICE(j0, X, (x))
LIBDEVICE(j1, X, (x))
LIBDEVICE(y0, X, (x))
LIBDEVICE(y1, X, (x))
LIBDEVICE(round, X, (x))
LIBDEVICE(nearbyint, X, (x))
LIBDEVICE(pow, XY, (x, y))
LIBDEVICE(atan2, XY, (x, y))
LIBDEVICE(hypot, XY, (x, y))
LIBDEVICE(fmod, XY, (x, y))
LIBDEVICE(remainder, XY, (x, y))
LIBDEVICE(fdim, XY, (x, y))
LIBDEVICE(nextafter, XY, (x, y))
LIBDEVICE(ldexp, XN, (x, n))
LIBDEVICE(scalbn, XN, (x, n))
LIBDEVICE(jn, NX, (n, x))
LIBDEVICE(yn, NX, (n, x))
LIBDEVICE(frexp, X_EXPONENT, (x, exponent))
LIBDEVICE(modf, X_WHOLE, (x, whole))
LIBDEVICE(remquo, XY_QUOTIENT, (x, y, quotient))
WRAP(int, ilogb, (double x), (x))
WRAP(int, ilogbf, (float x), (x))
WRAP(long, llrint, (double x), (x))
WRAP(long, llrintf, (float x), (x))
WRAP(long, llround, (double x), (x))
WRAP(long, llroundf, (float x), (x))

ALIAS(lrint, llrint);
ALIAS(lrintf, llrintf);
ALIAS(lround, llround);
ALIAS(lroundf, llroundf);
ALIAS(roundeven, rint);
ALIAS(roundevenf, rintf);
ALIAS(gamma, lgamma);
ALIAS(gammaf, lgammaf);
ALIAS(drem, remainder);
ALIAS(dremf, remainderf);

void __nv_sincos(double x, double *sine, double *cosine);
void sincos(double x, double *sine, double *cosine) { __nv_sincos(x, sine, cosine); }

void __nv_sincosf(float x, float *sine, float *cosine);
void sincosf(float x, float *sine, float *cosine) { __nv_sincosf(x, sine, cosine); }
