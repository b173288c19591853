// <complex.h>, for the type REAL, whose functions NAME names. The inverse functions use Kahan's formulas, which put
// the branch cuts and signed zeros where C wants them.
#include "heddle.h"

typedef REAL real;
typedef _Complex REAL complex;

real NAME(exp)(real), NAME(log)(real), NAME(log1p)(real), NAME(sin)(real), NAME(cos)(real), NAME(tan)(real);
real NAME(sinh)(real), NAME(cosh)(real), NAME(asinh)(real), NAME(atan2)(real, real), NAME(hypot)(real, real);

#define BUILTIN(name) NAME(__builtin_##name)
#define X (__real__ z)
#define Y (__imag__ z)

static complex make(real x, real y) { return __builtin_complex(x, y); }

static complex times_i(complex z) { return make(-Y, X); }

static complex over_i(complex z) { return make(Y, -X); }

// An exact zero stays one, even against an infinity.
static real scale(real large, real factor) {
  return factor == 0 ? BUILTIN(copysign)(1, large) * factor : large * factor;
}

real NAME(creal)(complex z) { return X; }

real NAME(cimag)(complex z) { return Y; }

complex NAME(conj)(complex z) { return make(X, -Y); }

real NAME(cabs)(complex z) { return NAME(hypot)(X, Y); }

real NAME(carg)(complex z) { return NAME(atan2)(Y, X); }

complex NAME(cproj)(complex z) {
  return __builtin_isinf(X) || __builtin_isinf(Y) ? make(BUILTIN(inf)(), BUILTIN(copysign)(0, Y)) : z;
}

complex NAME(csqrt)(complex z) {
  if (__builtin_isinf(Y)) return make(BUILTIN(inf)(), Y);
  if (X == 0 && Y == 0) return make(0, Y);
  // Scaling by a square keeps the sum from overflowing, and tiny values from losing bits.
  bool is_large = BUILTIN(fabs)(X) > 1 || BUILTIN(fabs)(Y) > 1;
  real before = is_large ? 0x1p-2 : 0x1p54, after = is_large ? 2 : 0x1p-27;
  real larger = BUILTIN(sqrt)((BUILTIN(fabs)(X * before) + NAME(hypot)(X * before, Y * before)) / 2) * after;
  real smaller = BUILTIN(fabs)(Y) / (2 * larger);
  return X >= 0 ? make(larger, BUILTIN(copysign)(smaller, Y)) : make(smaller, BUILTIN(copysign)(larger, Y));
}

complex NAME(cexp)(complex z) {
  real magnitude = NAME(exp)(X);
  if (magnitude == 0 && !__builtin_isfinite(Y)) return 0;
  if (!__builtin_isinf(magnitude)) return make(magnitude * NAME(cos)(Y), scale(magnitude, NAME(sin)(Y)));
  // The parts may still be finite.
  real root = NAME(exp)(X / 2);
  return make(root * (root * NAME(cos)(Y)), scale(root, scale(root, NAME(sin)(Y))));
}

complex NAME(clog)(complex z) {
  real large = BUILTIN(fmax)(BUILTIN(fabs)(X), BUILTIN(fabs)(Y));
  real small = BUILTIN(fmin)(BUILTIN(fabs)(X), BUILTIN(fabs)(Y));
  real magnitude = NAME(cabs)(z), argument = NAME(carg)(z);
  if (magnitude > (real)0.75 && magnitude < (real)1.25)
    return make(NAME(log1p)(BUILTIN(fma)(small, small, BUILTIN(fma)(large, large, -1))) / 2, argument);
  if (__builtin_isinf(magnitude)) return make(NAME(log)(NAME(hypot)(X / 2, Y / 2)) + NAME(log)(2), argument);
  return make(NAME(log)(magnitude), argument);
}

complex NAME(clog10)(complex z) { return NAME(clog)(z) * (real)0.434294481903251827651; }

complex NAME(cpow)(complex z, complex power) {
  if (z == 0 && __real__ power > 0) return 0;
  return power == 0 ? 1 : NAME(cexp)(power * NAME(clog)(z));
}

complex NAME(csinh)(complex z) { return make(NAME(sinh)(X) * NAME(cos)(Y), scale(NAME(cosh)(X), NAME(sin)(Y))); }

complex NAME(ccosh)(complex z) { return make(NAME(cosh)(X) * NAME(cos)(Y), scale(NAME(sinh)(X), NAME(sin)(Y))); }

complex NAME(ctanh)(complex z) {
  enum { SATURATED = 20 };
  if (BUILTIN(fabs)(X) > SATURATED)
    return make(BUILTIN(copysign)(1, X), 2 * NAME(sin)(2 * Y) * NAME(exp)(-2 * BUILTIN(fabs)(X)));
  real tangent = NAME(tan)(Y), secant_squared = 1 + tangent * tangent, sine = NAME(sinh)(X);
  return make(secant_squared * BUILTIN(sqrt)(1 + sine * sine) * sine, tangent) / (1 + secant_squared * sine * sine);
}

complex NAME(casin)(complex z) {
  complex a = NAME(csqrt)(make(1 - X, -Y)), b = NAME(csqrt)(make(1 + X, Y));
  return make(NAME(atan2)(X, __real__ a * __real__ b - __imag__ a * __imag__ b),
              NAME(asinh)(__real__ a * __imag__ b - __imag__ a * __real__ b));
}

complex NAME(cacos)(complex z) {
  complex a = NAME(csqrt)(make(1 - X, -Y)), b = NAME(csqrt)(make(1 + X, Y));
  return make(2 * NAME(atan2)(__real__ a, __real__ b), NAME(asinh)(__real__ b * __imag__ a - __imag__ b * __real__ a));
}

complex NAME(cacosh)(complex z) {
  complex angle = NAME(cacos)(z);
  return make(BUILTIN(fabs)(__imag__ angle), BUILTIN(copysign)(__real__ angle, Y));
}

complex NAME(catanh)(complex z) {
  real x = BUILTIN(fabs)(X), distance = NAME(hypot)(1 - x, Y);
  real magnitude = distance < (real)0.25 ? NAME(log)(NAME(hypot)(1 + x, Y) / distance) / 2
                                         : NAME(log1p)(x / distance * 4 / distance) / 4;
  return make(BUILTIN(copysign)(magnitude, X), NAME(atan2)(2 * Y, (1 - x) * (1 + x) - Y * Y) / 2);
}

complex NAME(csin)(complex z) { return over_i(NAME(csinh)(times_i(z))); }

complex NAME(ccos)(complex z) { return NAME(ccosh)(times_i(z)); }

complex NAME(ctan)(complex z) { return over_i(NAME(ctanh)(times_i(z))); }

complex NAME(casinh)(complex z) { return over_i(NAME(casin)(times_i(z))); }

complex NAME(catan)(complex z) { return over_i(NAME(catanh)(times_i(z))); }
