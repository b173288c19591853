/* Many short reductions: by how much 96 readings of each station exceed its threshold. `limited_teams` has a
   `thread_limit`; `free_teams`, without one, is the control. */
#include "bench.h"

#define READINGS 96

#define EXCESS(name, directive) \
  static void name(int n, int m, const float *reading, const float *threshold, float *excess) \
  { \
    _Pragma(directive) \
    for (int s = 0; s < n; s++) { \
      float sum = 0; \
      _Pragma("omp parallel for reduction(+: sum)") \
      for (int k = 0; k < m; k++) \
        sum += reading[s * m + k] > threshold[s] ? reading[s * m + k] - threshold[s] : 0; \
      excess[s] = sum; \
    } \
  }
EXCESS(limited_teams, "omp target teams distribute thread_limit(256)")
EXCESS(free_teams, "omp target teams distribute")

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 20 : 1 << 19, m = READINGS;
  float *reading = bench_alloc(n * m * sizeof *reading);
  float *threshold = bench_alloc(n * sizeof *threshold), *excess = bench_alloc(n * sizeof *excess);
  for (int i = 0; i < n * m; i++)
    reading[i] = i * 2654435761u >> 26;
  for (int s = 0; s < n; s++)
    threshold[s] = s % 60;
  for (int v = 0; v < 2; v++) {
    const char *name = v ? "free_teams" : "limited_teams";
    bench_timer t = {0};
    memset(excess, -1, n * sizeof *excess);
#pragma omp target data map(to: reading[0:n * m], threshold[0:n]) map(tofrom: excess[0:n])
    while (bench_next(&t))
      (v ? free_teams : limited_teams)(n, m, reading, threshold, excess);
    for (int s = 0; s < n; s += bench_small ? 1 : 11) {
      double want = 0;
      for (int k = 0; k < m; k++)
        want += fmax(reading[s * m + k] - threshold[s], 0);
      bench_check(name, excess[s], want, 0);
    }
    bench_report(name, &t, 1);
  }
  return 0;
}
