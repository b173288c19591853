// The rest of <math.h> and the arithmetic of <stdlib.h>.
#include "heddle.h"

double scalbn(double x, int n);
float scalbnf(float x, int n);

static int clamp_exponent(long n) {
  enum { BEYOND_ANY_RANGE = 1 << 16 };
  return n > BEYOND_ANY_RANGE ? BEYOND_ANY_RANGE : n < -BEYOND_ANY_RANGE ? -BEYOND_ANY_RANGE : n;
}

double scalbln(double x, long n) { return scalbn(x, clamp_exponent(n)); }

float scalblnf(float x, long n) { return scalbnf(x, clamp_exponent(n)); }

double nan(const char *payload UNUSED) { return __builtin_nan(""); }

float nanf(const char *payload UNUSED) { return __builtin_nanf(""); }

// glibc's own names for the tests, which C++ and older programs call as functions.
#define TEST(name, builtin)                                                                                            \
  int name(double x) { return builtin(x); }                                                                            \
  int name##f(float x) { return builtin(x); }                                                                          \
  ALIAS(__##name, name);                                                                                               \
  ALIAS(__##name##f, name##f)

TEST(isnan, __builtin_isnan);
TEST(isinf, __builtin_isinf_sign);
TEST(finite, __builtin_isfinite);

int abs(int n) { return n < 0 ? -n : n; }

long labs(long n) { return n < 0 ? -n : n; }
ALIAS(llabs, labs);
ALIAS(imaxabs, labs);

struct int_division {
  int quotient, remainder;
};

struct long_division {
  long quotient, remainder;
};

struct int_division div(int a, int b) {
  return (struct int_division){a / b, a % b};
}

struct long_division ldiv(long a, long b) {
  return (struct long_division){a / b, a % b};
}
ALIAS(lldiv, ldiv);
