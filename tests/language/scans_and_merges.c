// flags: -fopenmp
// Scans that span many blocks, and user-defined reductions whose copies start from the original.
#include <stdio.h>
#include <stdlib.h>

#define N 9000
static int a[N];
static long sums[N];
static double peaks[N];

struct tally {
  long base, count;
};
#pragma omp declare reduction(count : struct tally : omp_out.count += omp_in.count, omp_out.base += 1) \
    initializer(omp_priv = {omp_orig.base, 0})

// Too large to be moved between lanes, so that its copies are merged where they are.
struct wide {
  long base, count, more[30];
};
#pragma omp declare reduction(count : struct wide : omp_out.count += omp_in.count, omp_out.base += 1) \
    initializer(omp_priv = {omp_orig.base, 0})

int main(void) {
  long sum = 5, want = 5;
  double peak = -1, highest = -1;
  for (int i = 0; i < N; i++) a[i] = i * 37 % 101 + i / 500;
#pragma omp target map(tofrom : sum, peak)
#pragma omp parallel for reduction(inscan, + : sum) reduction(inscan, max : peak)
  for (int i = 0; i < N; i++) {
    sum += a[i], peak = a[i] > peak ? a[i] : peak;
#pragma omp scan inclusive(sum, peak)
    sums[i] = sum, peaks[i] = peak;
  }
  for (int i = 0; i < N; i++) {
    want += a[i], highest = a[i] > highest ? a[i] : highest;
    if (sums[i] != want || peaks[i] != highest) abort();
  }
  if (sum != want || peak != highest) abort();

  short narrow = 3, expected = 3;
  _Bool seen = 0;
#pragma omp target map(tofrom : narrow, seen)
#pragma omp parallel for reduction(inscan, + : narrow) reduction(inscan, || : seen)
  for (int i = 0; i < N; i++) {
    sums[i] = narrow + seen;
#pragma omp scan exclusive(narrow, seen)
    narrow += a[i], seen = seen || i == 5000;
  }
  for (int i = 0; i < N; expected += a[i++])
    if (sums[i] != expected + (i > 5000)) abort();
  if (narrow != expected || !seen) abort();

  struct tally tally = {3, 0};
  struct wide wide = {3, 0};
#pragma omp target teams distribute reduction(count : tally) num_teams(40)
  for (int i = 0; i < 400; i++) tally.count += tally.base;
#pragma omp target teams distribute reduction(count : wide)
  for (int i = 0; i < 400; i++) wide.count += wide.base;
  if (tally.count != 1200 || wide.count != 1200) abort();
  puts("ok");
}
