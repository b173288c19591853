/* The cost of attaching and detaching each pointer of an array, which should not grow with the array, and of updating
   a row of a matrix whose elements lie apart, which should be near that of a row whose elements are adjacent. */
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 2048, UPDATES = 20 };

static void attach_all(int n)
{
  double **pointers = malloc(n * sizeof *pointers), *pool = calloc(n, sizeof *pool);
  for (int i = 0; i < n; i++)
    pointers[i] = pool + i;
#pragma acc enter data copyin(pointers[0:n], pool[0:n])
  double start = omp_get_wtime();
  for (int i = 0; i < n; i++)
    acc_attach((void **)&pointers[i]);
  double attaching = omp_get_wtime() - start;
#pragma acc parallel loop present(pointers[0:n])
  for (int i = 0; i < n; i++)
    *pointers[i] = i;
  start = omp_get_wtime();
  for (int i = 0; i < n; i++)
    acc_detach((void **)&pointers[i]);
  double detaching = omp_get_wtime() - start;
#pragma acc exit data delete(pointers[0:n]) copyout(pool[0:n])
  if (pool[n - 1] != n - 1)
    exit(1);
  printf("%6d pointers: attach %.2f us each, detach %.2f us\n", n, attaching / n * 1e6, detaching / n * 1e6);
  free(pointers), free(pool);
}

static void update_rows(void)
{
  static double matrix[SIDE][SIDE];
#pragma acc data copyin(matrix)
  {
    double start = omp_get_wtime();
    for (int k = 0; k < UPDATES; k++) {
#pragma acc update self(matrix[k:1][0:SIDE])
    }
    double middle = omp_get_wtime();
    for (int k = 0; k < UPDATES; k++) {
#pragma acc update self(matrix[0:SIDE][k:1])
    }
    printf("update of %d elements: adjacent %.1f us, apart %.1f us\n", SIDE, (middle - start) / UPDATES * 1e6,
           (omp_get_wtime() - middle) / UPDATES * 1e6);
  }
}

int main(void)
{
  for (int n = 1000; n <= 100000; n *= 10)
    attach_all(n);
  update_rows();
}
