// Transpose through padded 32 x 32 tiles in shared memory.
#include "common.cuh"

constexpr int TILE = 32, ROWS = BLOCK / TILE;

__global__ void flip(int m, int n, const double *__restrict__ a, double *__restrict__ b)
{
  __shared__ double tile[TILE][TILE + 1];
  int i = blockIdx.x * TILE, j = blockIdx.y * TILE, x = threadIdx.x;
#pragma unroll
  for (int r = 0; r < TILE; r += ROWS) {
    int y = threadIdx.y + r;
    if (i + x < m && j + y < n)
      tile[y][x] = a[(j + y) * m + i + x];
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < TILE; r += ROWS) {
    int y = threadIdx.y + r;
    if (j + x < n && i + y < m)
      b[(i + y) * n + j + x] = tile[x][y];
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int m = bench_small ? 67 : 8192, n = bench_small ? 45 : 6144;
  std::vector<double> a(m * n), b(m * n, NAN);
  for (int k = 0; k < m * n; k++)
    a[k] = bench_noise(k);
  double *da = to_device(a), *db = to_device(b);

  bench_timer t = {};
  while (bench_next(&t)) {
    flip<<<dim3(blocks_for(m, TILE), blocks_for(n, TILE)), dim3(TILE, ROWS)>>>(m, n, da, db);
    finish();
  }

  to_host(b, db);
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      bench_check("transpose", b[i * n + j], bench_noise(j * m + i), 0);
  bench_report("transpose", &t, 1);
}
