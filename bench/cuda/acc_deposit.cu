// Cloud-in-cell deposition: a thread per particle, which it reads in one load.
#include "common.cuh"

struct alignas(16) particle {
  float x, y, charge, mass;
};

__global__ void deposit(int count, const particle *__restrict__ particles, int n, float *__restrict__ grid)
{
  int k = blockIdx.x * BLOCK + threadIdx.x;
  if (k >= count)
    return;
  particle p = particles[k];
  int i = (int)p.x, j = (int)p.y;
  float fx = p.x - i, fy = p.y - j, *corner = grid + (j * n + i);
  atomicAdd(corner, p.charge * (1 - fx) * (1 - fy));
  atomicAdd(corner + 1, p.charge * fx * (1 - fy));
  atomicAdd(corner + n, p.charge * (1 - fx) * fy);
  atomicAdd(corner + n + 1, p.charge * fx * fy);
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int count = bench_small ? 2003 : 1 << 24, n = bench_small ? 23 : 2048;
  std::vector<particle> p(count);
  std::vector<float> grid(n * n, NAN);
  std::vector<double> want(n * n, 0);
  for (int k = 0; k < count; k++)
    p[k] = {float((n - 2) * bench_noise(2 * k)), float((n - 2.0) * k / count), float(bench_noise(2 * k + 1)), 1};
  particle *dp = to_device(p);
  float *dgrid = to_device(grid);

  bench_timer t = {};
  while (bench_next(&t)) {
    check(cudaMemsetAsync(dgrid, 0, n * n * sizeof(float)));
    finish();
    deposit<<<blocks_for(count), BLOCK>>>(count, dp, n, dgrid);
    finish();
  }

  to_host(grid, dgrid);
  for (int k = 0; k < count; k++)
    for (int j = p[k].y; j <= (int)p[k].y + 1; j++)
      for (int i = p[k].x; i <= (int)p[k].x + 1; i++)
        want[j * n + i] += p[k].charge * (1 - fabs((double)p[k].x - i)) * (1 - fabs((double)p[k].y - j));
  for (int c = 0; c < n * n; c++)
    bench_check("acc_deposit", grid[c], want[c], 1e-5);
  bench_report("acc_deposit", &t, 1);
}
