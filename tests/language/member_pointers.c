// Sections through the pointers in a structure, of which the directive maps other members or nothing.
// { dg-require-effective-target offload_device }
#include <assert.h>
#include <omp.h>

struct data {
  int *before;
  long length;
  struct {
    int kind, *values;
  } inner;
  int *after;
};

static int by_value(struct data d) {
  int sum = 0;
#pragma omp target map(to : d.length, d.before[ : d.length], d.inner.values[1 : 1], d.after[ : 1]) map(sum)
  sum = d.before[d.length - 1] + d.inner.values[1] + d.after[0];
#pragma omp target map(to : d.inner, d.inner.values[ : 1]) map(sum)
  sum += d.inner.kind + d.inner.values[0];
  return sum;
}

static void through_pointer(struct data *p) {
#pragma omp target map(p->after[ : 2])
  p->after[1] = 7;
#pragma omp target map(to : p->length) map(p->before[ : 1])
  p->before[0] = p->length;
}

int main(void) {
  int before[] = {1, 2, 3}, values[] = {10, 20}, after[] = {100, 200};
  struct data d = {before, 3, {1000, values}, after};
  assert(by_value(d) == 1133);
  through_pointer(&d);
  assert(after[1] == 7 && before[0] == 3 && d.after == after);

  // Later versions leave the pointer out of `enter data` on purpose.
#if __GNUC__ < 14
#pragma omp target enter data map(to : d.length, d.after[ : 2])
#pragma omp target
  d.after[0] = d.length;
#pragma omp target exit data map(from : d.length, d.after[ : 2])
  assert(after[0] == 3 && !omp_target_is_present(&d.after, omp_get_default_device()));
#endif
}
