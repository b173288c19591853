// OpenMP and OpenACC see each other's mappings.
// { dg-options "-fopenmp -fopenacc" }
#include <assert.h>
#include <omp.h>
#include <openacc.h>

int a[50];

int main(void) {
#pragma omp target enter data map(to : a)
#pragma acc parallel loop present(a) async(3)
  for (int i = 0; i < 50; i++) a[i] = i;
#pragma acc wait(1, 2, 4, 5, 6, 3)
#pragma omp target
  a[7] *= 2;
  assert(a[7] == 0 && acc_is_present(a, sizeof a) && acc_get_cuda_stream(3));
  acc_copyout(a, sizeof a);
  assert(a[7] == 14 && !omp_target_is_present(a, 0));
}
