// flags: -fopenacc
// A pointer alone in `present` or `delete` stands for its target, unless the pointer itself may be on the device.
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

struct field {
  double *values;
};

double *weights;

static void scale(int n, double *__restrict a, const struct field *f, void *unused) {
#pragma acc data present(a, unused)
#pragma acc parallel loop present(a, weights, f)
  for (int i = 0; i < n; i++) a[i] = weights[i] * f->values[i];
#pragma acc kernels present(a)
  for (int i = 0; i < n; i++) a[i] += 1;
}

static int advance(double *a) {
  double *cursor = NULL, seen = 0;
#pragma acc data copyin(cursor)
  {
#pragma acc serial present(cursor, a)
    cursor = a + 2;
#pragma acc serial present(cursor) copyout(seen)
    seen = *cursor;
  }
  return seen;
}

int main(void) {
  double *a = (double *)calloc(8, sizeof *a), values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  struct field f = {values};
  int seen;
  weights = (double *)malloc(8 * sizeof *weights);
  for (int i = 0; i < 8; i++) weights[i] = 2;
#pragma acc data copy(a[0 : 8]) copyin(weights[0 : 8], f, f.values[0 : 8])
  {
    scale(8, a, &f, NULL);
    seen = advance(a);
  }
#pragma acc enter data create(a[0 : 8], weights[0 : 8])
#pragma acc exit data delete(a)
#pragma acc exit data delete(weights) finalize
  if (acc_is_present(a + 7, 8) || acc_is_present(weights, 8)) return 1;
  puts(a[7] == 17 && seen == 7 ? "ok" : "wrong");
}
