// Each device has its own mappings and variables, and memory can be copied between them.
// { dg-set-target-env-var HEDDLE_DEVICE "virtual,virtual" }
#include <assert.h>
#include <omp.h>
#include <string.h>

const char *omp_get_uid_from_device(int);

int counter = 10;
#pragma omp declare target(counter)

int main(void) {
  assert(omp_get_num_devices() == 2 && omp_get_initial_device() == 2);
  assert(strcmp(omp_get_uid_from_device(0), omp_get_uid_from_device(1)));
  int *buffers[2], seen[2];
#pragma omp parallel for num_threads(2)
  for (int device = 0; device < 2; device++) {
    int *buffer = buffers[device] = omp_target_alloc(sizeof(int), device);
#pragma omp target device(device) is_device_ptr(buffer)
    *buffer = counter += 1 + omp_get_device_num();
  }
  assert(omp_target_memcpy(buffers[0], buffers[1], sizeof(int), 0, 0, 0, 1) == 0);
  omp_set_default_device(1);
#pragma omp target enter data map(alloc : seen)
  assert(omp_target_is_present(seen, 1) && !omp_target_is_present(seen, 0));
  int *buffer = buffers[0];
#pragma omp target device(0) map(from : seen)
  seen[0] = counter, seen[1] = *buffer;
  assert(seen[0] == 11 && seen[1] == 12 && counter == 10);
}
