// The second of three regions faults, in the step that the argument names.
#include <stdlib.h>

int main(int argc, char **argv) {
  long a[64] = {0}, bad_step = atoi(argv[1]);
#pragma omp target data map(a)
  for (int step = 0; step < 2000; step++) {
    long offset = step == bad_step ? 1l << 36 : 0;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) a[i] += 1;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) a[i + offset] += 2;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) a[i] += 3;
  }
  return a[63] != 12000;
}
