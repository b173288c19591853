// flags: -fopenmp
// GCC 16's managed allocator gives memory that both sides use without a map. Its number works with any GCC.
#include <omp.h>
#include <stdio.h>

int omp_target_is_accessible(const void *, size_t, int);

int main(void) {
  omp_allocator_handle_t managed = (omp_allocator_handle_t)201;
  int *a = omp_aligned_calloc(512, 1000, sizeof *a, managed);
  if ((size_t)a % 512 || !omp_target_is_accessible(a, 4000, 0)) return 1;
#pragma omp target teams distribute parallel for is_device_ptr(a)
  for (int i = 0; i < 1000; i++) a[i] += i;
  if (a[999] != 999) return 2;
  a = omp_realloc(a, 400000, managed, managed);
#pragma omp target
  a[99999] = a[999];
  if (a[99999] != 999) return 3;
  omp_free(a, omp_null_allocator);
  omp_free(omp_alloc(8, omp_default_mem_alloc), omp_default_mem_alloc);
  puts("ok");
}
