// Runs the checks of the other files, each of which ends the program if it fails.
#include <stdio.h>

void check_mapping(void), check_queues(void), check_objects(void);
void check_openmp_arrays(void), check_openacc_arrays(void);

int main(void) {
  check_mapping();
  check_queues();
  check_objects();
  check_openmp_arrays();
  check_openacc_arrays();
#pragma omp target
  printf("right on the %s\n", "device");
}
