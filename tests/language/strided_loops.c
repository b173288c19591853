// flags: -fopenmp
// Loops with a step known only at run time, which are unrolled, for all remainders and near the types' limits.
#include <limits.h>
#include <stdio.h>

enum { CASES = 900, TABLE = 64 };

#pragma omp declare target
static unsigned walk(const unsigned *table, int n) {
  int first = n % 3 - 1, step = n / 3 % 3 + 1, end = n / 9 - 5;
  unsigned sum = 0;
  for (int k = first; k < end; k += step) sum = sum * 3 + table[k & (TABLE - 1)];
  for (int k = first; k <= end; k += step) {
    if (table[k & (TABLE - 1)] % 5 == 0) continue;
    if (k == 77) break;
    sum = sum * 5 + k;
  }
  for (int k = INT_MIN; k < INT_MAX - (1 << 26); k += step << 24) sum = sum * 7 + table[k >> 26 & (TABLE - 1)];
  for (unsigned long k = n; k < 1000; k += -(unsigned long)step) sum = sum * 9 + table[k % TABLE];
  for (int k = first; k + 2 * step < end; k += 3 * step) sum = sum * 15 + table[(k + 2 * step) & (TABLE - 1)];
  for (int k = first, tests = 0; tests++, k < end + step; k += step) sum = sum * 17 + table[tests & (TABLE - 1)];
#pragma GCC unroll 7
  for (int k = 0; k < end; k++) sum = sum * 11 + table[k & (TABLE - 1)];
#pragma GCC unroll 24
  for (long k = 0; k < end; k += step) sum = sum * 13 + table[k & (TABLE - 1)];
  return sum;
}
#pragma omp end declare target

int main(void) {
  unsigned table[TABLE], sums[CASES];
  for (int n = 0; n < TABLE; n++) table[n] = n * 2654435761u;
#pragma omp target teams distribute parallel for map(to : table) map(from : sums)
  for (int n = 0; n < CASES; n++) sums[n] = walk(table, n);
  for (int n = 0; n < CASES; n++)
    if (sums[n] != walk(table, n)) return 1;
  puts("ok");
}
