// A pointer that no clause names reaches the device's copy of present data, and keeps any other address.
// { dg-require-effective-target offload_device }
#include <assert.h>
#include <openacc.h>
#include <stdint.h>
#include <stdlib.h>

enum { N = 100 };
double *global;

static void add_global(double *middle, double *scratch) {
#pragma acc parallel loop default(present)
  for (int i = 0; i < N / 2; i++) {
    scratch[i] = global[i];
    middle[i] += scratch[i];
  }
}

static void halve(double *values, int count) {
  double *end = values + count;
#pragma acc kernels
  for (int i = 0; i < count; i++) values[i] /= 2;
  // This one changes, so it is copied both ways.
#pragma acc kernels
  end -= count;
  assert(end == values);
}

static uintptr_t seen_on_device(const char *pointer) {
  uintptr_t seen;
#pragma acc serial copyout(seen)
  seen = (uintptr_t)pointer;
  return seen;
}

int main(void) {
  double *local = calloc(N, sizeof *local), *scratch = acc_malloc(N * sizeof *scratch);
  global = malloc(N * sizeof *global);
  for (int i = 0; i < N; i++) global[i] = i;
#pragma acc data copyin(global[:N]) copy(local[:N])
  {
    add_global(local + N / 2, scratch);
    halve(local, N);
  }
  for (int i = 0; i < N; i++) assert(local[i] == (i < N / 2 ? 0 : (i - N / 2) / 2.0));
  assert(seen_on_device(NULL) == 0 && seen_on_device((char *)local) == (uintptr_t)local);
  return 0;
}
