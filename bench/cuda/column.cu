// A tridiagonal solve per column: unrolled, so that the work arrays are registers.
#include "common.cuh"

constexpr int LEVELS = 32, COLUMNS_PER_BLOCK = 128;

__global__ void __launch_bounds__(COLUMNS_PER_BLOCK)
diffuse(int columns, const double *__restrict__ kappa, const double *__restrict__ q, double *__restrict__ qnew)
{
  int i = blockIdx.x * COLUMNS_PER_BLOCK + threadIdx.x;
  if (i >= columns)
    return;
  double c[LEVELS], d[LEVELS];
  // All loads come first, so that none waits behind a division.
#pragma unroll
  for (int k = 0; k < LEVELS; k++) {
    c[k] = kappa[k * columns + i];
    d[k] = q[k * columns + i];
  }
#pragma unroll
  for (int k = 0; k < LEVELS; k++) {
    double pivot = 1 / (1 + c[k] * (k ? 2 - c[k - 1] : 2));
    d[k] = (k ? d[k] + c[k] * d[k - 1] : d[k]) * pivot;
    c[k] *= pivot;
  }
#pragma unroll
  for (int k = LEVELS - 1; k >= 0; k--) {
    if (k < LEVELS - 1)
      d[k] += c[k] * d[k + 1];
    qnew[k * columns + i] = d[k];
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int columns = bench_small ? 13 * 11 : 1024 * 1024, n = columns * LEVELS;
  std::vector<double> kappa(n), q(n), qnew(n, NAN);
  for (int at = 0; at < n; at++) {
    kappa[at] = bench_noise(2 * at);
    q[at] = bench_noise(2 * at + 1);
  }
  double *dkappa = to_device(kappa), *dq = to_device(q), *dqnew = to_device(qnew);

  bench_timer t = {};
  while (bench_next(&t)) {
    diffuse<<<blocks_for(columns, COLUMNS_PER_BLOCK), COLUMNS_PER_BLOCK>>>(columns, dkappa, dq, dqnew);
    finish();
  }

  to_host(qnew, dqnew);
  for (int at = 0; at < n; at++) {
    double around = (at >= columns ? qnew[at - columns] : 0) + (at < n - columns ? qnew[at + columns] : 0);
    bench_check("column", qnew[at] + kappa[at] * (2 * qnew[at] - around), q[at], 1e-13);
  }
  bench_report("column", &t, 1);
}
