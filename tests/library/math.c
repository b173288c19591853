// Real and complex math in both precisions, and integer arithmetic, against the host's C library.
// { dg-additional-options "-fno-builtin" }
#define _GNU_SOURCE
#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double samples[] = {0.0, -0.0, 1e-20, 0.3, -0.5, 0.99, 1, -1, 2.5, -3.5, 17.25, 1e5, INFINITY, NAN};
enum { SAMPLES = sizeof samples / sizeof *samples, MOST_RESULTS = 200 };

struct result {
  char name[16];
  double complex value;
  // Relative to the larger of the magnitude and `floor`.
  double tolerance, floor;
};

#pragma omp declare target
static struct result *record(struct result *to, const char *name, double complex value, double tolerance,
                             double floor) {
  *to = (struct result){"", value, tolerance, floor};
  for (int i = 0; name[i]; i++) to->name[i] = name[i];
  return to + 1;
}

#define WITHIN(ulps, floor, name, ...)                                                                                 \
  to = record(to, #name, name(__VA_ARGS__), ulps * DBL_EPSILON, floor + DBL_MIN),                                      \
  to = record(to, #name "f", name##f(__VA_ARGS__), ulps * FLT_EPSILON, floor + FLT_MIN)
#define EXACT(...) WITHIN(0, 0, __VA_ARGS__)
#define CLOSE(...) WITHIN(12, 0, __VA_ARGS__)
// For functions with zeros away from 0, which have only absolute accuracy there.
#define ROUGH(...) WITHIN(4096, 1, __VA_ARGS__)

static void real_functions(struct result *to, double x, double y) {
  EXACT(sqrt, x), EXACT(fabs, x), EXACT(floor, x), EXACT(ceil, x), EXACT(trunc, x), EXACT(rint, x);
  EXACT(round, x), EXACT(nearbyint, x), EXACT(logb, x), EXACT(copysign, x, y), EXACT(fma, x, y, x);
  EXACT(fmod, x, y), EXACT(remainder, x, y), EXACT(fdim, x, y), EXACT(nextafter, x, y);
  EXACT(ldexp, x, -3), EXACT(scalbn, x, 200), EXACT(scalbln, x, 1L << 40);
  if (x != y) {
    EXACT(fmin, x, y), EXACT(fmax, x, y);
  }
  CLOSE(sin, x), CLOSE(cos, x), CLOSE(tan, x), CLOSE(asin, x), CLOSE(acos, x), CLOSE(atan, x);
  CLOSE(sinh, x), CLOSE(cosh, x), CLOSE(tanh, x), CLOSE(asinh, x), CLOSE(acosh, x), CLOSE(atanh, x);
  CLOSE(exp, x), CLOSE(exp2, x), CLOSE(exp10, x), CLOSE(expm1, x);
  CLOSE(log, x), CLOSE(log2, x), CLOSE(log10, x), CLOSE(log1p, x);
  CLOSE(cbrt, x), CLOSE(erf, x), CLOSE(erfc, x), CLOSE(tgamma, x), ROUGH(lgamma, x);
  CLOSE(pow, x, y), CLOSE(atan2, x, y), CLOSE(hypot, x, y);
  if (!(fabs(x) < 100)) return;
  EXACT(lround, x), EXACT(llrint, x);
  if (x > 0.1) {
    ROUGH(j0, x), ROUGH(j1, x), ROUGH(y0, x), ROUGH(y1, x), ROUGH(jn, 3, x), ROUGH(yn, 2, x), EXACT(ilogb, x);
  }
  int exponent;
  double whole, sine, cosine;
  EXACT(frexp, x, &exponent);
  to = record(to, "frexp exponent", exponent, 0, 0);
  to = record(to, "modf", modf(x, &whole), 0, 0);
  to = record(to, "modf whole", whole, 0, 0);
  sincos(x, &sine, &cosine);
  to = record(to, "sincos", CMPLX(sine, cosine), 4 * DBL_EPSILON, 0);
  ldiv_t division = ldiv(x * 100, 7);
  record(to, "ldiv", CMPLX(division.quot + abs((int)x), division.rem), 0, 0);
}

static void complex_functions(struct result *to, double x, double y) {
  double complex z = CMPLX(x, y), w = CMPLX(0.5, -1.25);
  to = record(to, "product", z * w, 4 * DBL_EPSILON, 0);
  to = record(to, "quotient", z / w, 4 * DBL_EPSILON, 0);
  to = record(to, "inverse", w / z, 4 * DBL_EPSILON, 0);
  to = record(to, "huge quotient", z * 1e300 / (w * 1e300), 4 * DBL_EPSILON, 0);
  to = record(to, "float product", (float complex)z * (float complex)w, 4 * FLT_EPSILON, 0);
  to = record(to, "float inverse", (float complex)w / (float complex)z, 4 * FLT_EPSILON, 0);
  if (!isfinite(x + y)) return;
  EXACT(conj, z), EXACT(cproj, z), CLOSE(cabs, z), CLOSE(carg, z), CLOSE(csqrt, z), WITHIN(12, 1, clog, z);
  CLOSE(casin, z), CLOSE(cacos, z), CLOSE(catan, z), CLOSE(casinh, z), CLOSE(cacosh, z), CLOSE(catanh, z);
  CLOSE(ctan, z), CLOSE(ctanh, z);
  if (cabs(z) < 80 && z != 0) {
    CLOSE(cexp, z), CLOSE(csin, z), CLOSE(ccos, z), CLOSE(csinh, z), CLOSE(ccosh, z), WITHIN(200, 0, cpow, z, w);
  }
}
#pragma omp end declare target

static int is_same(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

static int agrees(const struct result *want, double complex got) {
  if (is_same(creal(got), creal(want->value)) && is_same(cimag(got), cimag(want->value))) return 1;
  double size = cabs(want->value);
  return isfinite(size) && cabs(got - want->value) < want->tolerance * fmax(size, want->floor);
}

static int compare(int is_complex) {
  const int count = SAMPLES;
  struct result(*device)[MOST_RESULTS] = calloc(count * count, sizeof *device);
#pragma omp target teams distribute parallel for map(device[:count * count]) map(to : samples)
  for (int i = 0; i < count * count; i++)
    if (is_complex)
      complex_functions(device[i], samples[i / count], samples[i % count]);
    else
      real_functions(device[i], samples[i / count], samples[i % count]);

  int wrong = 0;
  for (int i = 0; i < count * count; i++) {
    struct result host[MOST_RESULTS] = {0};
    double x = samples[i / count], y = samples[i % count];
    (is_complex ? complex_functions : real_functions)(host, x, y);
    for (struct result *want = host, *got = device[i]; *want->name; want++, got++)
      if (!agrees(want, got->value) && wrong++ < 50)
        printf("%s at %g, %g: %.17g%+.17gi, but %.17g%+.17gi on the host\n", want->name, x, y, creal(got->value),
               cimag(got->value), creal(want->value), cimag(want->value));
  }
  free(device);
  return wrong;
}

int main(void) { return compare(0) + compare(1) != 0; }
