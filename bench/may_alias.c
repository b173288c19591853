/* Each thread steps its own small record through a table of rules, in place. The arrays are separate mappings.
   `may_alias` has no `restrict`. `table_restrict` has it on the table alone, which C says is enough.
   `with_restrict`, on both, is the control. */
#include "bench.h"

#define CELLS 6
#define STEPS(rule, record) \
  for (int s = 0; s < steps; s++) \
    for (int c = 0; c < CELLS; c++) \
      (record)[c] = (rule)[(record)[c]] + (record)[(c + 1) % CELLS]

#define EVOLVE(name, of_rule, of_cell) \
  static void name(int n, int steps, const uint8_t *of_rule rule, uint8_t *of_cell cell) \
  { \
    _Pragma("omp target teams distribute parallel for") \
    for (int i = 0; i < n; i++) \
      STEPS(rule, cell + i * CELLS); \
  }
EVOLVE(may_alias, , )
EVOLVE(table_restrict, restrict, )
EVOLVE(with_restrict, restrict, restrict)

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 100 : 1 << 20, rounds = bench_small ? 5 : 40;
  uint8_t *rule = bench_alloc(256), *cell = bench_alloc(n * CELLS);
  for (int r = 0; r < 256; r++)
    rule[r] = 256 * bench_noise(r);
  for (int v = 0; v < 3; v++) {
    const char *name = v == 0 ? "may_alias" : v == 1 ? "table_restrict" : "with_restrict";
    for (int i = 0; i < n * CELLS; i++)
      cell[i] = i * 2654435761u >> 24;
    bench_timer t = {0};
#pragma omp target data map(to: rule[0:256]) map(tofrom: cell[0:n * CELLS])
    while (bench_next(&t))
      (v == 0 ? may_alias : v == 1 ? table_restrict : with_restrict)(n, rounds, rule, cell);
    int steps = rounds * (t.calls - 1);
    for (int i = 0; i < n; i += bench_small ? 1 : 4099) {
      uint8_t want[CELLS];
      for (int c = 0; c < CELLS; c++)
        want[c] = (i * CELLS + c) * 2654435761u >> 24;
      STEPS(rule, want);
      for (int c = 0; c < CELLS; c++)
        bench_check(name, cell[i * CELLS + c], want[c], 0);
    }
    bench_report(name, &t, 1);
  }
  return 0;
}
