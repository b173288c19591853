/* Cloud-in-cell deposition in OpenACC: each particle, a structure, scatters its
   charge to four grid points with floating-point atomics. */
#include "bench.h"

struct particle {
  float x, y, charge, mass;
};

static void deposit(int count, const struct particle *p, int n, float *grid)
{
#pragma acc parallel loop present(grid[0:n * n])
  for (int c = 0; c < n * n; c++)
    grid[c] = 0;

#pragma acc parallel loop present(p[0:count], grid[0:n * n])
  for (int k = 0; k < count; k++) {
    int i = (int)p[k].x, j = (int)p[k].y;
    float fx = p[k].x - i, fy = p[k].y - j, q = p[k].charge;
#pragma acc atomic update
    grid[j * n + i] += q * (1 - fx) * (1 - fy);
#pragma acc atomic update
    grid[j * n + i + 1] += q * fx * (1 - fy);
#pragma acc atomic update
    grid[(j + 1) * n + i] += q * (1 - fx) * fy;
#pragma acc atomic update
    grid[(j + 1) * n + i + 1] += q * fx * fy;
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int count = bench_small ? 2003 : 1 << 24, n = bench_small ? 23 : 2048;
  struct particle *p = bench_alloc(count * sizeof *p);
  float *grid = bench_alloc(n * n * sizeof *grid);
  double *want = bench_alloc(n * n * sizeof *want);
  for (int c = 0; c < n * n; c++) {
    grid[c] = NAN;
    want[c] = 0;
  }
  /* The particles are sorted by row, as such codes keep them. */
  for (int k = 0; k < count; k++)
    p[k] = (struct particle){(n - 2) * bench_noise(2 * k), (n - 2.0) * k / count, bench_noise(2 * k + 1), 1};

  bench_timer t = {0};
#pragma acc data copyin(p[0:count]) copy(grid[0:n * n])
  while (bench_next(&t))
    deposit(count, p, n, grid);

  for (int k = 0; k < count; k++)
    for (int j = p[k].y; j <= (int)p[k].y + 1; j++)
      for (int i = p[k].x; i <= (int)p[k].x + 1; i++)
        want[j * n + i] += p[k].charge * (1 - fabs((double)p[k].x - i)) * (1 - fabs((double)p[k].y - j));
  for (int c = 0; c < n * n; c++)
    bench_check("acc_deposit", grid[c], want[c], 1e-5);
  bench_report("acc_deposit", &t, 1);
  return 0;
}
