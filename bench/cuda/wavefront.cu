// Transport sweep: a launch per diagonal plane, and a thread for four groups of a cell.
#include "common.cuh"

constexpr int GROUPS = 32, QUADS = GROUPS / 4, CELLS_PER_BLOCK = BLOCK / QUADS;

#define AT(i, j, k, g) ((((k) * (n + 1) + (j)) * (n + 1) + (i)) * GROUPS + (g))

__device__ inline float update(float s, float a, float b, float c) { return s + 0.4f * a + 0.3f * b + 0.2f * c; }

__global__ void sweep_plane(int n, int plane, int first, const float4 *__restrict__ source, float4 *flux)
{
  int k = first + blockIdx.y, j = 1 + blockIdx.x * CELLS_PER_BLOCK + threadIdx.y, i = plane - j - k;
  if (j > n || i < 1 || i > n)
    return;
  int sy = (n + 1) * QUADS, sz = (n + 1) * sy, at = k * sz + j * sy + i * QUADS + threadIdx.x;
  float4 s = source[at], a = flux[at - QUADS], b = flux[at - sy], c = flux[at - sz];
  flux[at] = make_float4(update(s.x, a.x, b.x, c.x), update(s.y, a.y, b.y, c.y),
                         update(s.z, a.z, b.z, c.z), update(s.w, a.w, b.w, c.w));
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 5 : 160, size = AT(0, 0, n + 1, 0);
  std::vector<float> source(size), flux(size, 1);
  for (int c = 0; c < size; c++)
    source[c] = bench_noise(c);
  float *dsource = to_device(source), *dflux = to_device(flux);

  bench_timer t = {};
  while (bench_next(&t))
    for (int plane = 3; plane <= 3 * n; plane++) {
      int first = plane - 2 * n > 1 ? plane - 2 * n : 1, last = plane - 2 < n ? plane - 2 : n;
      dim3 block(QUADS, CELLS_PER_BLOCK), grid(blocks_for(n, CELLS_PER_BLOCK), last - first + 1);
      sweep_plane<<<grid, block>>>(n, plane, first, (const float4 *)dsource, (float4 *)dflux);
      finish();
    }

  to_host(flux, dflux);
  for (int k = 1; k <= n; k++)
    for (int j = 1; j <= n; j++)
      for (int i = 1; i <= n; i++)
        for (int g = 0; g < GROUPS; g++) {
          double inflow = 0.4 * flux[AT(i - 1, j, k, g)] + 0.3 * flux[AT(i, j - 1, k, g)] +
                          0.2 * flux[AT(i, j, k - 1, g)];
          bench_check("wavefront", flux[AT(i, j, k, g)], source[AT(i, j, k, g)] + inflow, 1e-6);
        }
  bench_report("wavefront", &t, 1);
}
