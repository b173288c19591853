// The device routines of OpenMP 5.1 and 6.0, as far as the compiler declares them.
#include <assert.h>
#include <omp.h>
#include <string.h>

int a[4][6], b[4][6];

int main(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  for (int i = 0; i < 24; i++) a[i / 6][i % 6] = i;
  void *memory = omp_target_alloc(sizeof a, device);
  size_t volume[] = {2, 3}, corner[] = {1, 2}, origin[] = {0, 0}, shape[] = {4, 6};
  assert(omp_target_memcpy_rect(memory, a, sizeof(int), 2, volume, origin, corner, shape, shape, device, host) == 0);
  assert(omp_target_memcpy_rect(b, memory, sizeof(int), 2, volume, corner, origin, shape, shape, host, device) == 0);
  assert(b[1][2] == 8 && b[2][4] == 16 && b[1][1] == 0 && b[2][5] == 0);

#if __GNUC__ >= 14
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : a)
  assert(omp_target_associate_ptr(a, memory, sizeof a, 0, device) == 0);
  assert(omp_get_mapped_ptr(a[1], device) == (int *)memory + 6 && !omp_get_mapped_ptr(b, device));
#pragma omp target map(present, always, to : a) nowait depend(inout : a)
  a[3][5] += 100;
  assert(omp_target_memcpy_async(b, memory, sizeof b, 0, 0, host, device, 1, &order) == 0);
#pragma omp taskwait
  assert(b[3][5] == 123 && omp_target_disassociate_ptr(a, device) == 0);
#endif

#if __GNUC__ >= 15
  assert(omp_get_device_from_uid(omp_get_uid_from_device(device)) == device);
  assert(omp_get_device_from_uid("none") == omp_invalid_device);
  omp_interop_t interop;
  omp_interop_rc_t status;
#pragma omp interop init(prefer_type("cuda_driver"), targetsync : interop)
  assert(strcmp(omp_get_interop_str(interop, omp_ipr_fr_name, &status), "cuda_driver") == 0);
  assert(omp_get_interop_ptr(interop, omp_ipr_targetsync, &status) && status == omp_irc_success);
  assert(!omp_get_interop_int(interop, omp_ipr_device_context, &status) && status == omp_irc_type_ptr);
#pragma omp interop use(interop)
#pragma omp interop destroy(interop)
  assert(interop == omp_interop_none);
#endif
  omp_target_free(memory, device);
}
