// The queries that hot loops make. None needs a context.
#include "openmp.h"

QUERY(omp_get_thread_num, __heddle_thread_num());
QUERY(omp_get_num_threads, __heddle_num_threads());
QUERY(omp_get_team_num, __heddle_team_num());
QUERY(omp_get_num_teams, __heddle_num_teams());
QUERY(omp_is_initial_device, false);

enum { ACC_DEVICE_NOT_HOST = 4, ACC_DEVICE_NVIDIA = 5 };

int acc_on_device(int type) { return type == ACC_DEVICE_NOT_HOST || type == ACC_DEVICE_NVIDIA; }

int acc_on_device_h_(const int *type) { return acc_on_device(*type); }

double omp_get_wtime(void) { return __heddle_clock() * 1e-9; }
ALIAS(omp_get_wtime_, omp_get_wtime);

// Older GPUs advance their clock once a microsecond.
double omp_get_wtick(void) { return 1e-6; }
ALIAS(omp_get_wtick_, omp_get_wtick);
