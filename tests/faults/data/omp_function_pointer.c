// flags: -fopenmp
// A pointer to a function that no clause names keeps its value.
#include <stdio.h>

static int five(void) { return 5; }
static int ten(void) { return 10; }
#pragma omp declare target to(five, ten) indirect

int main(int argc, char **argv) {
  int (*chosen)(void) = argc > 1 ? five : ten, result = 0;
#pragma omp target map(from: result)
  result = chosen();
  if (result != 10) return 1;
  puts("ok");
}
