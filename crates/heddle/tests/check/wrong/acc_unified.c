// flags: -fopenacc -foffload-memory=unified
#include <stdlib.h>

static float fixed[100];

int main(void) {
  float *a = calloc(100, sizeof *a), *b = calloc(100, sizeof *b);
#pragma acc parallel loop
  for (int i = 0; i <= 100; i++) b[i] = 1; // BUG
#pragma acc parallel loop
  for (int i = 0; i < 100; i++) b[i] = fixed[i + 1]; // BUG
#pragma acc parallel loop
  for (int i = 0; i < 100; i++) b[i / 2] = i; // BUG
#pragma acc parallel loop async
  for (int i = 0; i < 100; i++) a[i] = b[i]; // BUG
  float early = b[1] + a[5]; // BUG
#pragma acc wait
  return early + a[6] < 0;
}
