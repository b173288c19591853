// flags: -fopenmp
// The types that differ between x86-64 and aarch64 are on the device what they are on the host.
#include <assert.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct wide {
  char tag;
  long double value;
  int after;
};

#pragma omp declare target
static double sum_of(int count, va_list list) {
  double sum = 0;
  while (count--) sum += va_arg(list, int) * va_arg(list, double);
  return sum;
}

static double sum_twice(int count, ...) {
  va_list list, again;
  va_start(list, count);
  va_copy(again, list);
  double sum = sum_of(count, list) + sum_of(count, again);
  va_end(list), va_end(again);
  return sum;
}
#pragma omp end declare target

int main(void) {
  char high[2] = "\xe9", text[16];
  struct wide from = {1, 1.0L / 3, 2}, to;
  int as_int, order;
  double sum;
#pragma omp target map(to : high, from) map(from : to, as_int, order, sum, text)
  {
    as_int = high[0], order = strcmp(high, "a");
    to = from, to.after++;
    sum = sum_twice(2, 1, 0.5, 3, 2.0);
    snprintf(text, sizeof text, "%d", high[0]);
  }
  assert(as_int == (CHAR_MIN < 0 ? -23 : 233) && !strcmp(text, CHAR_MIN < 0 ? "-23" : "233") && order > 0);
  assert(to.value == 1.0L / 3 && to.after == 3 && sum == 13);
  puts("ok");
}
