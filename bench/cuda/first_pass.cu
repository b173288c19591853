// Managed memory that the host has just written is prefetched, and then summed.
#include "common.cuh"

__global__ void sum(int n, const double *__restrict__ a, GridReduction<Sum> total)
{
  double sum = 0;
#pragma unroll 4
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK)
    sum += a[i];
  total.contribute(sum);
}

static void prefetch(const void *start, size_t bytes)
{
#if CUDART_VERSION >= 13000
  check(cudaMemPrefetchAsync(start, bytes, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
#else
  check(cudaMemPrefetchAsync(start, bytes, 0));
#endif
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 4099 : 1 << 27;
  double *a;
  check(cudaMallocManaged(&a, n * sizeof *a));
  int blocks = resident_blocks(sum, n);
  GridReduction<Sum> total(blocks);

  bench_timer t = {};
  while (bench_next(&t)) {
    for (int i = 0; i < n; i++)
      a[i] = t.calls;
    t.last = bench_now();
    prefetch(a, n * sizeof *a);
    sum<<<blocks, BLOCK>>>(n, a, total);
    finish();
    bench_check("first_pass", *total.result, (double)n * t.calls, 0);
  }
  bench_report("first_pass", &t, 1);
}
