// flags: -fopenmp -foffload-memory=unified
// Static data and the stacks of all threads are shared, and data directives make no second copy.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static const int table[4] = {1, 2, 3, 4};
static int counts[100];
int gain = 1;
#pragma omp declare target(gain)

struct links {
  const int *constants;
  int *statics, *locals;
};

static int scaled(int x) { return gain * x; }

static int deeper(int depth) {
  int frame[5000] = {depth}, *pointer = frame;
#pragma omp target
  pointer[4999] = pointer[0] + 1;
  return frame[4999] + (depth ? deeper(depth - 1) : 0);
}

int main(void) {
  int locals[100], failures = 0;
  struct links *links = malloc(sizeof *links);
  *links = (struct links){table, counts, locals};
  gain = 3;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++) links->statics[i] = links->locals[i] = scaled(links->constants[i % 4]);
  if (counts[7] != 12 || locals[98] != 9 || deeper(20) != 231) return 1;

#pragma omp target data map(to : locals[0 : 10])
  {
    locals[0] = 50;
#pragma omp target map(locals[5 : 20])
    locals[6] = locals[0];
    if (locals[6] != 50) exit(2);
#pragma omp target update from(locals)
  }

#pragma omp parallel num_threads(3) reduction(+ : failures)
  {
    int own[10] = {omp_get_thread_num()};
#pragma omp target
    own[9] = own[0] + locals[6];
    failures += own[9] != omp_get_thread_num() + 50;
  }
  if (failures) return 3;

  int device = omp_get_default_device(), *memory = omp_target_alloc(400, device);
  omp_target_memcpy(memory, counts, 400, 0, 0, device, omp_get_initial_device());
#pragma omp target is_device_ptr(memory)
  counts[0] = memory[7];
  if (counts[0] != 12 || memory[7] != 12) return 4;
  int *second = omp_target_alloc(400, device);
  omp_target_memcpy(second, memory, 400, 0, 0, device, device);
  if (second[7] != 12) return 5;
  omp_target_free(second, device);
  omp_target_free(memory, device);
  puts("ok");
}
