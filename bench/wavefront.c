/* An upwind transport sweep through a cube, for many energy groups at once.  A
   cell needs its three upwind neighbours, so each diagonal plane is one region. */
#include "bench.h"

enum { GROUPS = 32 };

#define AT(i, j, k, g) ((((k) * (n + 1) + (j)) * (n + 1) + (i)) * GROUPS + (g))

static void sweep(int n, const float *source, float *flux)
{
  for (int plane = 3; plane <= 3 * n; plane++) {
    int first = plane - 2 * n > 1 ? plane - 2 * n : 1, last = plane - 2 < n ? plane - 2 : n;
#pragma omp target teams distribute parallel for collapse(3)
    for (int k = first; k <= last; k++)
      for (int j = 1; j <= n; j++)
        for (int g = 0; g < GROUPS; g++) {
          int i = plane - j - k;
          if (i >= 1 && i <= n)
            flux[AT(i, j, k, g)] = source[AT(i, j, k, g)] + 0.4f * flux[AT(i - 1, j, k, g)] +
                                   0.3f * flux[AT(i, j - 1, k, g)] + 0.2f * flux[AT(i, j, k - 1, g)];
        }
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 5 : 160, size = AT(0, 0, n + 1, 0);
  float *source = bench_alloc(size * sizeof *source);
  float *flux = bench_alloc(size * sizeof *flux);
  for (int c = 0; c < size; c++) {
    source[c] = bench_noise(c);
    flux[c] = 1;
  }

  bench_timer t = {0};
#pragma omp target data map(to: source[0:size]) map(tofrom: flux[0:size])
  while (bench_next(&t))
    sweep(n, source, flux);

  for (int k = 1; k <= n; k++)
    for (int j = 1; j <= n; j++)
      for (int i = 1; i <= n; i++)
        for (int g = 0; g < GROUPS; g++) {
          double inflow = 0.4 * flux[AT(i - 1, j, k, g)] + 0.3 * flux[AT(i, j - 1, k, g)] +
                          0.2 * flux[AT(i, j, k - 1, g)];
          bench_check("wavefront", flux[AT(i, j, k, g)], source[AT(i, j, k, g)] + inflow, 1e-6);
        }
  bench_report("wavefront", &t, 1);
  return 0;
}
