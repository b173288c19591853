// flags: -fopenacc
// Sections in `private` and `firstprivate`, and levels that contradict each other.
#include <stdio.h>
#include <stdlib.h>

#pragma acc routine seq
static int sum(const int *values, int n) {
  int total = 0;
#pragma acc loop vector reduction(+: total)
  for (int i = 0; i < n; i++) total += values[i];
  return total;
}

int main(void)
{
  int n = 6, *scratch = calloc(n + 2, sizeof(int)), table[2][3] = {{1, 2, 3}, {4, 5, 6}}, a[40][5], t;
#pragma acc parallel loop collapse(2) private(scratch[2:n], t, t) firstprivate(table[1:1][0:3]) copyout(a)
  for (int j = 0; j < 40; j++)
    for (int i = 0; i < 5; i++) {
      t = j + i;
      for (int k = 0; k < n; k++) scratch[2 + k] = t;
      a[j][i] = sum(scratch + 2, n) + table[1][2];
    }
  if (a[39][4] != 264 || a[0][0] != 6 || scratch[2]) return 1;

  scratch[1] = 7;
#pragma acc parallel num_gangs(3) firstprivate(scratch[0:2])
  {
    scratch[1] += 1;
#pragma acc loop gang vector
    for (int j = 0; j < 40; j++)
#pragma acc loop vector
      for (int i = 0; i < 5; i++) a[j][i] = scratch[1];
  }
  if (a[17][3] != 8 || scratch[1] != 7) return 2;

#pragma acc kernels loop independent gang vector(4)
  for (int j = 0; j < 40; j++)
#pragma acc loop independent gang vector(32)
    for (int i = 0; i < 5; i++) a[j][i] += i;
  if (a[39][4] != 12) return 3;
  puts("ok");
}
