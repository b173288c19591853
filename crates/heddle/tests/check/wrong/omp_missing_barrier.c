// flags: -fopenmp
#include <omp.h>

int main(void) {
  int out[64];
#pragma omp target teams num_teams(1) thread_limit(64) map(from : out)
  {
    int tile[64] = {0};
#pragma omp parallel num_threads(64)
    {
      int me = omp_get_thread_num();
      tile[me] = me;
      out[me] = tile[63 - me]; // BUG
    }
  }
}
