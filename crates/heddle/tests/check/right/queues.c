// flags: -fopenacc
// Two queues work on halves of an array, and a third waits for both. The host changes it only between updates.
#include <stdio.h>

int main(void) {
  int a[200], total = 0;
  for (int i = 0; i < 200; i++) a[i] = 1;
#pragma acc data create(a)
  for (int round = 0; round < 2; round++) {
    for (int half = 0; half < 2; half++) {
#pragma acc update device(a[100 * half : 100]) async(half)
#pragma acc parallel loop async(half)
      for (int i = 100 * half; i < 100 * half + 100; i++) a[i]++;
    }
#pragma acc wait(0, 1) async(2)
#pragma acc update self(a) async(2)
#pragma acc wait(2)
    for (int i = 0; i < 200; i++) total += a[i]++;
  }
  if (total == 200 * (2 + 4)) puts("ok");
}
