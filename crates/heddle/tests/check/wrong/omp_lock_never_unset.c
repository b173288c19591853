// flags: -fopenmp
#include <omp.h>

int main(void) {
  int visits = 0;
#pragma omp target map(visits)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
      omp_set_lock(&lock); // BUG
      visits++;
    }
  }
}
