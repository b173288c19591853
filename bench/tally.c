/* Atomic sums of parcel weights into 200 depots.
   `tally_named`, the control: the construct itself names the table, with a constant size.
   `tally_outer`: the table is mapped by a data region around it.
   `tally_unsigned`: an unsigned value is added to an int, with no contention. */
#include "bench.h"

#define DEPOTS 200

static void named(int n, const int *depot, int *load)
{
#pragma omp target teams distribute parallel for map(tofrom: load[0:DEPOTS])
  for (int i = 0; i < n; i++) {
#pragma omp atomic update
    load[depot[i]] += i & 3;
  }
}

static void outer(int n, const int *depot, int *load)
{
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic update
    load[depot[i]] += i & 3;
  }
}

static void mixed_sign(int n, unsigned rounds, int *own)
{
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (unsigned r = 0; r < rounds; r++) {
#pragma omp atomic update
      own[i] += r;
    }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 3000 : 1 << 24, want[DEPOTS] = {0};
  int *depot = bench_alloc(n * sizeof *depot), *own = calloc(n, sizeof *own);
  for (int i = 0; i < n; i++)
    want[depot[i] = (i * 2654435761u >> 12) % DEPOTS] += i & 3;
  for (int k = 0; k < 2; k++) {
    const char *name = k ? "tally_outer" : "tally_named";
    int *load = calloc(DEPOTS, sizeof *load);
    bench_timer t = {0};
#pragma omp target data map(to: depot[0:n]) map(tofrom: load[0:DEPOTS])
    while (bench_next(&t))
      (k ? outer : named)(n, depot, load);
    for (int d = 0; d < DEPOTS; d++)
      bench_check(name, load[d], (double)want[d] * (t.calls - 1), 0);
    bench_report(name, &t, 1);
  }
  bench_timer t = {0};
#pragma omp target data map(tofrom: own[0:n])
  while (bench_next(&t))
    mixed_sign(n, 12, own);
  for (int i = 0; i < n; i++)
    bench_check("tally_unsigned", own[i], 66 * (t.calls - 1), 0);
  bench_report("tally_unsigned", &t, 1);
  return 0;
}
