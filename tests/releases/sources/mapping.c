// OpenMP's data clauses and routines in C.
#include <omp.h>
#include <stdlib.h>

#define N 64
#define CHECK(condition) ((condition) ? (void)0 : exit(__LINE__))

struct field {
  int count;
  double *values;
  double scale;
};

int gain = 2, linked[N];
#pragma omp declare target to(gain) link(linked)

#pragma omp declare target
int amplified(int value) { return gain * value; }
static int negated(int value) { return -value; }
#pragma omp end declare target

void check_mapping(void) {
  double values[N], sum = 0;
  int grid[4][8] = {0}, offset = 5, on_host = 1;
  for (int i = 0; i < N; i++) values[i] = linked[i] = i;
  struct field field = {N, values, 3};

#pragma omp target enter data map(to : field, field.values [0:N])
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < N; i++) sum += field.values[i] *= field.scale;
#pragma omp target update from(field.values [8:8])
  CHECK(sum == 3 * N * (N - 1) / 2 && values[7] == 7 && values[8] == 24);
#pragma omp target exit data map(from : field.values [0:N]) map(release : field)
  CHECK(values[7] == 21 && field.values == values && !omp_target_is_present(values, omp_get_default_device()));

  gain = 3;
#pragma omp target update to(gain)
#pragma omp target map(tofrom : grid [1:2]) map(to : linked) map(from : on_host) firstprivate(offset)
  {
    int (*volatile action)(int) = offset ? negated : amplified;
    grid[1][0] = amplified(linked[4]) + offset;
    grid[2][7] = action(offset);
    on_host = omp_is_initial_device();
  }
  CHECK(grid[1][0] == 17 && grid[2][7] == -5 && !on_host);

  double *pointer = values;
#pragma omp target data map(alloc : pointer [0:N])
  {
#pragma omp target data use_device_ptr(pointer)
#pragma omp target is_device_ptr(pointer) nowait depend(out : sum)
    pointer[1] = 99;
#pragma omp target map(always, from : pointer [1:2]) depend(in : sum)
    pointer[2] = pointer[1] + 1;
  }
  CHECK(values[1] == 99 && values[2] == 100 && values[3] == 9);
}
