// flags: -fopenmp
// Small tables that regions only read stay on the device by their contents, and each region must still see its own.
#include <stdio.h>

enum { N = 100 };

int main(void) {
  long fixed[N], changing[N], alternating[N], sums[N] = {0}, want[N] = {0};
  for (int i = 0; i < N; i++) fixed[i] = changing[i] = alternating[i] = i;
#pragma omp target data map(sums)
  for (int step = 0; step < 600; step++) {
    // The second half fills the buffer several times over.
    if (step >= 300) changing[step % N] += step;
    alternating[0] = step % 2;
#pragma omp target teams distribute parallel for map(to : fixed, changing, alternating)
    for (int i = 0; i < N; i++) sums[i] += fixed[N - 1 - i] + 3 * changing[i] + alternating[i];
    for (int i = 0; i < N; i++) want[i] += fixed[N - 1 - i] + 3 * changing[i] + alternating[i];
  }
  for (int i = 0; i < N; i++)
    if (sums[i] != want[i]) return 1;

  // A table that the region also writes, by another name, is no constant.
  long *same = fixed, seen;
#pragma omp target map(fixed) map(from : seen)
  {
    same[same[1] + 4] = -1;
    seen = fixed[fixed[2] + 3];
  }
  if (seen != -1 || fixed[5] != -1) return 2;
  puts("ok");
}
