// { dg-set-target-env-var OMP_NUM_THREADS_DEV "4,2" }
// { dg-set-target-env-var OMP_NUM_THREADS_DEV_1 "2" }
// A variable's form for devices sets the threads of a region's `parallel`. That for another device does not.
#include <omp.h>

int main(void) {
  int threads, most;
#pragma omp target map(from : threads, most)
  {
    most = omp_get_max_threads();
#pragma omp parallel
#pragma omp single
    threads = omp_get_num_threads();
  }
  return threads != 4 || most != 4;
}
