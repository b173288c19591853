// flags: -fopenmp
// Each way that OpenMP has to order threads, and memory that passes between them through the heap.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int critical = 0, locked = 0, message = 0, ready = 0, received = 0, sum = 0;
#pragma omp target map(critical, locked, message, ready, received)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(40)
    {
#pragma omp critical
      critical++;
      omp_set_lock(&lock);
      locked++;
      omp_unset_lock(&lock);
      if (omp_get_thread_num() == 39) {
        message = 7;
#pragma omp atomic write release
        ready = 1;
      }
      for (int seen = omp_get_thread_num(); !seen;) {
#pragma omp atomic read acquire
        seen = ready;
        if (seen) received = message;
      }
#pragma omp barrier
#pragma omp single
      locked += critical + received;
    }
  }
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 2000; i++) {
    int *volatile block = malloc(40);
    block[9] = 1;
    sum += block[9];
    free(block);
  }
  if (locked == 87 && sum == 2000) puts("ok");
}
