// Complex multiplication and division that keep C's rules for infinities, under libgcc's names.
#include "heddle.h"

typedef _Complex double complex;

static bool is_nan(complex z) { return __builtin_isnan(__real__ z) && __builtin_isnan(__imag__ z); }

static bool is_infinite(double x, double y) { return __builtin_isinf(x) || __builtin_isinf(y); }

static bool is_finite(double x, double y) { return __builtin_isfinite(x) && __builtin_isfinite(y); }

// Reduces an infinite number to its direction, and makes any other free of NaN.
static double direction(double part, bool of_infinity) {
  return of_infinity || __builtin_isnan(part) ? __builtin_copysign(__builtin_isinf(part) != 0, part) : part;
}

static complex scaled_product(double scale, double a, double b, double c, double d) {
  return __builtin_complex(scale * (a * c - b * d), scale * (a * d + b * c));
}

NOINLINE complex __muldc3(double a, double b, double c, double d) {
  complex product = scaled_product(1, a, b, c, d);
  bool left = is_infinite(a, b), right = is_infinite(c, d);
  if (!is_nan(product) || !(left || right || is_infinite(a * c, b * d) || is_infinite(a * d, b * c))) return product;
  return scaled_product(__builtin_inf(), direction(a, left), direction(b, left), direction(c, right),
                        direction(d, right));
}

NOINLINE static complex special_quotient(complex quotient, double a, double b, double c, double d) {
  if (c == 0 && d == 0) {
    double infinity = __builtin_copysign(__builtin_inf(), c);
    return __builtin_complex(infinity * a, infinity * b);
  }
  if (is_infinite(a, b) && is_finite(c, d))
    return scaled_product(__builtin_inf(), direction(a, true), direction(b, true), c, -d);
  if (is_finite(a, b) && is_infinite(c, d)) return scaled_product(0, a, b, direction(c, true), -direction(d, true));
  return quotient;
}

// Smith's method, which squares nothing. Needs |c| >= |d|.
static complex smith_quotient(double a, double b, double c, double d) {
  double largest = __builtin_fmax(__builtin_fmax(__builtin_fabs(a), __builtin_fabs(b)), __builtin_fabs(c));
  double scale = largest > 0x1p1022 ? 0.5 : largest < 0x1p-900 ? 0x1p100 : 1;
  a *= scale, b *= scale, c *= scale, d *= scale;
  double ratio = d / c, divisor = c + d * ratio;
  if (d != 0 && __builtin_fabs(ratio) < __DBL_MIN__)
    return __builtin_complex((a + d * (b / c)) / divisor, (b - d * (a / c)) / divisor);
  return __builtin_complex((a + b * ratio) / divisor, (b - a * ratio) / divisor);
}

complex __divdc3(double a, double b, double c, double d) {
  // Dividing both numbers by i makes the larger part of the divisor the real one.
  bool turn = __builtin_fabs(c) < __builtin_fabs(d);
  complex quotient = smith_quotient(turn ? b : a, turn ? -a : b, turn ? d : c, turn ? -c : d);
  return is_nan(quotient) ? special_quotient(quotient, a, b, c, d) : quotient;
}

_Complex float __mulsc3(float a, float b, float c, float d) { return __muldc3(a, b, c, d); }

// A double has room for the square of any float.
_Complex float __divsc3(float a, float b, float c, float d) {
  complex quotient = scaled_product(1 / ((double)c * c + (double)d * d), a, b, c, -d);
  return is_nan(quotient) ? special_quotient(quotient, a, b, c, d) : quotient;
}
