// flags: -fopenmp
#include <omp.h>

int main(void) {
#pragma omp target parallel num_threads(8)
  if (omp_get_thread_num() < 4) {
#pragma omp barrier // BUG
  }
}
