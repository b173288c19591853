/* Few threads, each with a long loop of dependent loads and a stride known only at run time: every cashier totals
   the prices of every `lanes`-th item on a belt. `unrolled_by_hand` is the control. */
#include "bench.h"

#define ADD(k) sum += price[(item[k] + c) & (PRICES - 1)]
#define PRICES (1 << 16)

static void rolled_loop(int cashiers, int n, int lanes, const int *restrict item, const int *restrict price,
                        int *restrict total)
{
#pragma omp target teams distribute parallel for
  for (int c = 0; c < cashiers; c++) {
    int sum = 0;
#pragma GCC unroll 4
    for (int k = c % lanes; k < n; k += lanes)
      ADD(k);
    total[c] = sum;
  }
}

static void unrolled_by_hand(int cashiers, int n, int lanes, const int *restrict item, const int *restrict price,
                             int *restrict total)
{
#pragma omp target teams distribute parallel for
  for (int c = 0; c < cashiers; c++) {
    int sum = 0, k = c % lanes;
    for (; k + 3 * lanes < n; k += 4 * lanes)
      ADD(k), ADD(k + lanes), ADD(k + 2 * lanes), ADD(k + 3 * lanes);
    for (; k < n; k += lanes)
      ADD(k);
    total[c] = sum;
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int cashiers = bench_small ? 70 : 1 << 14, n = bench_small ? 50 : 12000, lanes = 2 + (int)(2 * bench_noise(n));
  int *item = bench_alloc(n * sizeof *item), *price = bench_alloc(PRICES * sizeof *price);
  int *total = bench_alloc(cashiers * sizeof *total);
  for (int k = 0; k < n; k++)
    item[k] = PRICES * bench_noise(k);
  for (int p = 0; p < PRICES; p++)
    price[p] = 1000 * bench_noise(n + p);
  for (int v = 0; v < 2; v++) {
    const char *name = v ? "unrolled_by_hand" : "rolled_loop";
    bench_timer t = {0};
    memset(total, -1, cashiers * sizeof *total);
#pragma omp target data map(to: item[0:n], price[0:PRICES]) map(tofrom: total[0:cashiers])
    while (bench_next(&t))
      (v ? unrolled_by_hand : rolled_loop)(cashiers, n, lanes, item, price, total);
    for (int c = 0; c < cashiers; c += bench_small ? 1 : 37) {
      int sum = 0;
      for (int k = c % lanes; k < n; k += lanes)
        ADD(k);
      bench_check(name, total[c], sum, 0);
    }
    bench_report(name, &t, 1);
  }
  return 0;
}
