/* A synthesiser adds 64 overtones whose loudness follows a power law. It is built with -ffast-math, and its CUDA
   version with -use_fast_math. */
#include "bench.h"

#define OVERTONES 64

static void synthesise(int n, float slope, const float *phase, float *wave)
{
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 1; k <= OVERTONES; k++)
      sum += powf(k + phase[i], slope) * sinf(k * phase[i]);
    wave[i] = sum;
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 200 : 1 << 22;
  float *phase = bench_alloc(n * sizeof *phase), *wave = bench_alloc(n * sizeof *wave);
  for (int i = 0; i < n; i++)
    phase[i] = bench_noise(i);
  float slope = -1.25f - bench_noise(n);
  bench_timer t = {0};
#pragma omp target data map(to: phase[0:n]) map(from: wave[0:n])
  while (bench_next(&t))
    synthesise(n, slope, phase, wave);
  for (int i = 0; i < n; i += bench_small ? 1 : 1021) {
    double want = 0;
    for (int k = 1; k <= OVERTONES; k++)
      want += pow(k + (double)phase[i], slope) * sin(k * (double)phase[i]);
    bench_check("fast_math", wave[i], want, 1e-4);
  }
  bench_report("fast_math", &t, 1);
  return 0;
}
