/* Unified memory: a region sums an array that the host has just written. */
#include "bench.h"

#pragma omp requires unified_shared_memory

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 4099 : 1 << 27;
  double *a = bench_alloc(n * sizeof *a);

  bench_timer t = {0};
  while (bench_next(&t)) {
    for (int i = 0; i < n; i++)
      a[i] = t.calls;
    t.last = bench_now();
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i < n; i++)
      sum += a[i];
    bench_check("first_pass", sum, (double)n * t.calls, 0);
  }
  bench_report("first_pass", &t, 1);
  return 0;
}
