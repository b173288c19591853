// The host takes `moving` back after each region, and leaves `staying` alone.
#include <stdio.h>
#include <stdlib.h>

enum { N = 1 << 18 };
static float fixed[N];

int main(int argc, char **argv) {
  if (argc > 1) return malloc(1ul << 42) ? 0 : 3;
  float *moving = calloc(N, sizeof *moving), *staying = calloc(N, sizeof *staying);
  for (int step = 0; step < 5; step++) {
#pragma acc parallel loop
    for (int i = 0; i < N; i++) moving[i] += staying[i] + fixed[i] + 1;
    for (int i = 0; i < N; i++) moving[i]++;
  }
  printf("%g\n", moving[7]);
}
