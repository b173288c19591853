// flags: -fopenmp
#include <stdlib.h>

int main(void) {
  double *samples = calloc(64, sizeof *samples);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; i++) samples[i] = i; // BUG
}
