/* A kernel's first pass over 1 GiB of unified memory that the host has just written. */
#include "../bench.h"

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 4099 : 1 << 27;
  double *a = bench_alloc(n * sizeof *a);

  bench_timer t = {0};
  for (int pass = 0; pass < 3; pass++) {
    for (int i = 0; i < n; i++)
      a[i] = pass;
    double start = bench_now();
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      a[i] += i;
    t.seconds[t.samples++] = bench_now() - start;
    bench_check("first_pass", a[n - 1], pass + n - 1, 0);
  }
  bench_report("first_pass", &t, 1);
  return 0;
}
