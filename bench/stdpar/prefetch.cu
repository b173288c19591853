// The prefetch alone of the memory that first_pass.c uses.
#include "../cuda/common.cuh"

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 4099 : 1 << 27;
  double *a;
  check(cudaMallocManaged(&a, n * sizeof *a));

  bench_timer t = {};
  for (int pass = 0; pass < 3; pass++) {
    for (int i = 0; i < n; i++)
      a[i] = pass;
    double start = bench_now();
#if CUDART_VERSION >= 13000
    check(cudaMemPrefetchAsync(a, n * sizeof *a, {cudaMemLocationTypeDevice, 0}, 0));
#else
    check(cudaMemPrefetchAsync(a, n * sizeof *a, 0));
#endif
    finish();
    t.seconds[t.samples++] = bench_now() - start;
  }
  bench_report("prefetch", &t, 1);
}
