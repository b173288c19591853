// flags: -fopenacc -foffload-memory=unified
// `zero` clears what was not present, although nothing is allocated for it.
#include <openacc.h>
#include <stdio.h>

int main(void) {
  int sums[4] = {9, 9, 9, 9}, kept[4] = {5, 5, 5, 5};
  for (int round = 0; round < 2; round++) {
#pragma acc data copyout(zero : sums[1 : 3]) copy(kept)
#pragma acc parallel loop create(zero : sums[1 : 3], kept)
    for (int i = 1; i < 4; i++) sums[i] += i + kept[i];
    if (sums[0] != 9 || sums[3] != 8) return 1;
  }
  acc_copyin(kept, sizeof kept);
#pragma acc serial copyout(zero : kept)
  kept[0]++;
  if (kept[0] != 6 || acc_hostptr(acc_deviceptr(kept)) != kept) return 2;
  acc_memcpy_d2d(sums, kept, sizeof kept, 0, 0);
  acc_delete(kept, sizeof kept);
#pragma acc serial copyout(zero : kept)
  kept[0]++;
  if (kept[0] != 1 || sums[0] != 6) return 3;
  puts("ok");
}
