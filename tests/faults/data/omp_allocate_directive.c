// flags: -fopenmp
// Variables under `omp allocate` are mapped like any others. GCC has the directive from version 14 on.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int a[8], scalar = 3, n = 8, b[8];
#if __GNUC__ >= 14
#pragma omp allocate(a, scalar) align(64)
#pragma omp allocate(b) allocator(omp_default_mem_alloc)
#endif
  for (int i = 0; i < n; i++) a[i] = i, b[i] = 1;
#pragma omp target teams distribute parallel for map(a)
  for (int i = 0; i < n; i++) a[i] += scalar, b[i] += i;
#pragma omp target data map(to: a[2:4]) map(scalar)
  {
#pragma omp target map(scalar) map(a[2:4])
    scalar = a[3];
  }
  if (a[7] != 10 || b[7] != 8 || scalar != 6) return 1;
  puts("ok");
}
