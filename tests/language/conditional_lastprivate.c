// flags: -fopenmp
// A conditional lastprivate gets the value from the last iteration that assigns it, or keeps its own.
#include <stdio.h>
#include <stdlib.h>

#define N 5000
static int a[N];

static void search(int n, int wanted) {
  int place = -1, want = -1;
  double real = 0.5;
  signed char small = 7;
  for (int i = 0; i < n; i++)
    if (a[i] == wanted) want = i;
#pragma omp target parallel for map(tofrom : place, real, small) lastprivate(conditional : place, real, small)
  for (int i = 0; i < n; i++)
    if (a[i] == wanted) place = i, real = 1e9, real = -i, small = -3;
  if (place != want || real != (want < 0 ? 0.5 : -want) || small != (want < 0 ? 7 : -3)) abort();

  int seen[2] = {0};
#pragma omp target map(tofrom : seen)
  {
    int last = -1;
#pragma omp parallel num_threads(37)
    for (int round = 0; round < 2; round++) {
#pragma omp for simd lastprivate(conditional : last) schedule(static, 3)
      for (int i = 0; i < n; i++)
        if (a[i] == wanted && (round == 0 || i < 100)) last = i;
#pragma omp single
      seen[round] = last;
    }
  }
  if (seen[0] != want || (want >= 0 && (seen[1] >= 100 || a[seen[1]] != wanted))) abort();

  place = -1;
#pragma omp target parallel for collapse(2) map(tofrom : place) lastprivate(conditional : place)
  for (int row = 0; row < n / 10; row++)
    for (int column = 0; column < 10; column++)
      if (a[10 * row + column] == wanted) place = 10 * row + column;
  if (place != want) abort();
}

int main(void) {
  for (int i = 0; i < N; i++) a[i] = i * 7 % 23;
  search(N, 5), search(N, 99), search(0, 5), search(40, 0);
  puts("ok");
}
