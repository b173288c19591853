// flags: -fopenmp -fopenacc
// Floating-point reductions of every shape give the same bits each time. With an argument, it prints them.
#include <stdio.h>
#include <string.h>

enum { ROWS = 300, COLUMNS = 170, BINS = 5, RUNS = 4 };
static float x[ROWS][COLUMNS];

struct sums {
  float combined, split, gangs, bins[BINS];
};

static struct sums add_up(void) {
  float combined = 0, split = 0, gangs = 0, bins[BINS] = {0};
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : combined, bins) map(to : x)
  for (int j = 0; j < ROWS; j++)
    for (int i = 0; i < COLUMNS; i++) combined += x[j][i], bins[i % BINS] += x[j][i];
#pragma omp target teams distribute reduction(+ : split) map(to : x)
  for (int j = 0; j < ROWS; j++)
#pragma omp parallel for reduction(+ : split)
    for (int i = 0; i < COLUMNS; i++) split += x[j][i];
#pragma acc parallel copyin(x) copy(gangs)
#pragma acc loop collapse(2) reduction(+ : gangs)
  for (int j = 0; j < ROWS; j++)
    for (int i = 0; i < COLUMNS; i++) gangs += x[j][i];
  struct sums sums = {combined, split, gangs};
  memcpy(sums.bins, bins, sizeof bins);
  return sums;
}

static int is_near(double sum, double exact) { return sum > 0.9999 * exact && sum < 1.0001 * exact; }

int main(int argc, char **argv) {
  double exact = 0, in_bins = 0;
  for (int j = 0; j < ROWS; j++)
    for (int i = 0; i < COLUMNS; i++) exact += x[j][i] = 1.0f / (1 + (j * COLUMNS + i) * 7919 % 1013);
  struct sums first = add_up();
  for (int bin = 0; bin < BINS; bin++) in_bins += first.bins[bin];
  if (!is_near(first.combined, exact) || !is_near(first.split, exact)) return 1;
  if (!is_near(first.gangs, exact) || !is_near(in_bins, exact)) return 2;
  for (int run = 1; run < RUNS; run++) {
    struct sums again = add_up();
    if (memcmp(&first, &again, sizeof first) != 0) return 3;
  }
  if (argc > 1) printf("%a %a %a %a\n", first.combined, first.split, first.gangs, in_bins);
  puts("ok");
}
