// flags: -fopenacc
// Sections in `declare`, a linked array in a routine, a variable in two clauses, and a nested function.
#include <stdio.h>

double table[4], linked[4];
#pragma acc declare create(table[0:4]) link(linked)

#pragma acc routine seq
double lookup(int i) { return table[i] + linked[i]; }

static void work(double *in, double *out, int n) {
#pragma acc declare copyin(in[0:n]) copyout(out[0:n])
  in[0] = -1;
#pragma acc parallel loop copyin(linked)
  for (int i = 0; i < n; i++) out[i] = in[i] + lookup(i);
  if (n > 3) return;
  out[0] = -1;
}

int main(void) {
  double a[4] = {1, 2, 3, 4}, b[4], *p = b;
  int step = 5;
  for (int i = 0; i < 4; i++) table[i] = 10, linked[i] = 100;
#pragma acc update device(table)
  work(a, b, 4);
  if (b[0] != 111 || b[3] != 114) return 1;
#pragma acc routine seq
  int scaled(int i) { return step * i; }
#pragma acc parallel loop copyin(p[0:4]) copyout(p[0:4])
  for (int i = 0; i < 4; i++) p[i] += scaled(i);
  if (b[3] != 129) return 2;
  puts("ok");
}
