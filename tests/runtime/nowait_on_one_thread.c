// Outside a parallel region, `nowait` regions stay pending until something depends on them or waits for them.
#include <assert.h>
#include <omp.h>

enum { N = 64 };
int a[N], b[N], c[N];

static int is_pending(int *array) { return omp_target_is_present(array, omp_get_default_device()); }

static void fill_later(int *array, int value) {
#pragma omp target teams distribute parallel for map(from : array[ : N]) nowait depend(out : array[0])
  for (int i = 0; i < N; i++) array[i] = value;
}

int main(void) {
  fill_later(a, 1);
  fill_later(b, 2);
  assert(is_pending(a) && is_pending(b));
#pragma omp task depend(in : a[0])
  assert(a[N - 1] == 1 && is_pending(b));
#pragma omp taskwait depend(in : b[0])
  assert(b[N - 1] == 2);

#pragma omp taskgroup
  fill_later(a, 3);
  assert(a[0] == 3);
  fill_later(a, 4);
#pragma omp barrier
  assert(a[0] == 4);

  fill_later(a, 5);
#pragma omp target map(to : a) map(from : b) nowait depend(in : a[0])
  b[0] = a[N - 1];
#pragma omp taskwait
  assert(b[0] == 5);

#pragma omp target data map(a, b, c)
  {
    for (int round = 0; round < 300; round++) {
#pragma omp target nowait depend(inout : a)
      a[0] += 1;
#pragma omp target nowait depend(inout : b)
      b[0] += 2;
#pragma omp target nowait depend(in : a, b) depend(inout : c)
      c[0] += b[0] - a[0];
    }
#pragma omp taskwait
  }
  assert(a[0] == 305 && b[0] == 605 && c[0] == 300 * 301 / 2);
}
