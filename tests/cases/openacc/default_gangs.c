// { dg-do run }
// { dg-options "-fopenacc -fopenacc-dim=3:2:32" }
// { dg-set-target-env-var GOMP_OPENACC_DIM "5::" }
// The default number of gangs, where the flag beats the environment, is for regions with a gang loop.
#include <assert.h>

int main(int argc, char **argv) {
  int runs[4] = {0}, a[100];
#pragma acc parallel copy(runs)
  {
#pragma acc atomic
    runs[0]++;
#pragma acc loop vector
    for (int i = 0; i < 100; i++) a[i] = i;
  }
#pragma acc parallel copy(runs)
  {
#pragma acc atomic
    runs[1]++;
#pragma acc loop gang
    for (int i = 0; i < 100; i++) a[i] += i;
  }
#pragma acc parallel copy(runs) num_gangs(argc + 6)
#pragma acc atomic
  runs[2]++;
#pragma acc parallel copy(runs) num_gangs(4)
#pragma acc atomic
  runs[3]++;
  assert(runs[0] == 1 && runs[1] == 3 && runs[2] == 7 && runs[3] == 4 && a[99] == 198);
}
