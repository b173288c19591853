// flags: -fopenmp -ffast-math
// The hardware's approximations stay close to the host's functions, and powers keep their signs.
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>

enum { COUNT = 64, FORMS = 15 };

#pragma omp declare target
static void compute(float *out, int n) {
  float x = 0.02f * (n + 1), whole = n % 7 - 3, zero = n / COUNT;
  float values[FORMS] = {sinf(x),         cosf(2 * x),      tanf(x / 2),  expf(-x),  exp2f(x),
                         exp10f(x),       logf(x),          log2f(3 * x), log10f(x), powf(x, x - 1),
                         powf(-x, whole), powf(zero, zero), powf(zero, x)};
  sincosf(3 * x, &values[13], &values[14]);
  for (int form = 0; form < FORMS; form++) out[form] = values[form];
}
#pragma omp end declare target

int main(void) {
  float device[COUNT][FORMS], host[FORMS];
#pragma omp target teams distribute parallel for map(from : device)
  for (int n = 0; n < COUNT; n++) compute(device[n], n);
  for (int n = 0; n < COUNT; n++) {
    compute(host, n);
    for (int form = 0; form < FORMS; form++) {
      unsigned bits;
      __builtin_memcpy(&bits, &device[n][form], sizeof bits);
      int is_finite = (bits >> 23 & 255) != 255;
      if (!is_finite || fabsf(device[n][form] - host[form]) > 1e-5f * (1 + fabsf(host[form]))) return 1 + form;
    }
  }
  puts("ok");
}
