// What holds for the whole device: its number, its defaults for teams, and its lack of places.
#include "openmp.h"
#include "protocol.h"

VISIBLE struct identity __heddle_identity_v1;

QUERY(omp_get_device_num, __heddle_identity_v1.device_num);
QUERY(omp_get_num_devices, __heddle_identity_v1.num_devices);
QUERY(omp_get_initial_device, __heddle_identity_v1.num_devices);

// The runtime fills it in from the environment.
VISIBLE struct { int count, thread_limit; } __heddle_teams_v1;

QUERY(omp_get_max_teams, __atomic_load_n(&__heddle_teams_v1.count, __ATOMIC_RELAXED));
QUERY(omp_get_teams_thread_limit, __atomic_load_n(&__heddle_teams_v1.thread_limit, __ATOMIC_RELAXED));

void omp_set_num_teams(int count) {
  if (count >= 0) __atomic_store_n(&__heddle_teams_v1.count, count, __ATOMIC_RELAXED);
}
FORTRAN_FORMS(void, , omp_set_num_teams)

void omp_set_teams_thread_limit(int limit) {
  if (limit >= 0) __atomic_store_n(&__heddle_teams_v1.thread_limit, limit, __ATOMIC_RELAXED);
}
FORTRAN_FORMS(void, , omp_set_teams_thread_limit)

QUERY(omp_get_proc_bind, false);
QUERY(omp_get_num_places, 0);
QUERY(omp_get_place_num, -1);
QUERY(omp_get_partition_num_places, 0);

int omp_get_place_num_procs(int place UNUSED) { return 0; }
FORTRAN_FORMS(int, return, omp_get_place_num_procs)

void omp_get_place_proc_ids(int place UNUSED, int *ids UNUSED) {}
void omp_get_place_proc_ids_(const void *place UNUSED, void *ids UNUSED) {}
ALIAS(omp_get_place_proc_ids_8_, omp_get_place_proc_ids_);

void omp_get_partition_place_nums(void *places UNUSED) {}
ALIAS(omp_get_partition_place_nums_, omp_get_partition_place_nums);
ALIAS(omp_get_partition_place_nums_8_, omp_get_partition_place_nums);
