// flags: -fopenmp -fopenacc
// Arrays of run-time size and of some megabytes, private to a team, a gang or a thread, need no setting.
#include <stdio.h>

#pragma omp declare target
__attribute__((noinline)) static double in_callee(int n, int team) {
  double a[n];
#pragma omp parallel for
  for (int i = 0; i < n; i += 64) a[i] = team;
  return a[0] + a[n - 64];
}
#pragma omp end declare target

int main(int argc, char **argv) {
  enum { TEAMS = 40 };
  int n = argc << 19;
  double a[n], sums[TEAMS], called[TEAMS], each[TEAMS], gangs[TEAMS];
#pragma omp target teams distribute private(a) map(from : sums)
  for (int t = 0; t < TEAMS; t++) {
    double b[2 * n];
#pragma omp parallel for
    for (int i = 0; i < n; i += 64) a[i] = t, b[2 * i] = 1;
    sums[t] = a[0] + a[n - 64] + b[2 * n - 128];
  }
#pragma omp target teams distribute map(from : called)
  for (int t = 0; t < TEAMS; t++) called[t] = in_callee(n, t);
#pragma omp target teams distribute parallel for map(from : each)
  for (int t = 0; t < TEAMS; t++) {
    volatile char c[4 * n];
    c[t] = c[4 * n - 1 - t] = t;
    each[t] = c[t] + c[4 * n - 1 - t];
  }
#pragma acc parallel loop gang copyout(gangs)
  for (int t = 0; t < TEAMS; t++) {
    double d[n];
#pragma acc loop vector
    for (int i = 0; i < n; i += 64) d[i] = t;
    gangs[t] = d[0] + d[n - 64];
  }
  for (int t = 0; t < TEAMS; t++)
    if (sums[t] != 2 * t + 1 || called[t] != 2 * t || each[t] != 2 * t || gangs[t] != 2 * t) return 1;
  puts("ok");
}
