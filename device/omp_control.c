// The routines that read and set a task's control variables.
#include "openmp.h"

static int max_threads(const struct context *task) {
  return task->num_threads ? task->num_threads : task->thread_limit;
}

QUERY(omp_get_max_threads, max_threads(context()));
QUERY(omp_get_thread_limit, context()->thread_limit);
QUERY(omp_get_num_procs, __heddle_block_size());
QUERY(omp_get_level, context()->level);
QUERY(omp_get_active_level, context()->active_level != 0);
QUERY(omp_in_parallel, context()->active_level != 0);
QUERY(omp_in_final, context()->final);
QUERY(omp_in_explicit_task, context()->task_depth != 0);
QUERY(omp_get_dynamic, context()->dynamic);
QUERY(omp_get_nested, false);
QUERY(omp_get_max_active_levels, context()->max_active_levels);
QUERY(omp_get_supported_active_levels, 1);
QUERY(omp_get_default_device, context()->default_device);
QUERY(omp_get_cancellation, false);
QUERY(omp_get_max_task_priority, 0);

void omp_set_num_threads(int count) { context()->num_threads = count > 0 ? count : 1; }
FORTRAN_FORMS(void, , omp_set_num_threads)

void omp_set_dynamic(int dynamic) { context()->dynamic = dynamic; }
FORTRAN_FORMS(void, , omp_set_dynamic)

void omp_set_max_active_levels(int levels) {
  if (levels >= 0) context()->max_active_levels = levels > 0;
}
FORTRAN_FORMS(void, , omp_set_max_active_levels)

void omp_set_nested(int nested) {
  if (nested) context()->max_active_levels = 1;
}
FORTRAN_FORMS(void, , omp_set_nested)

void omp_set_default_device(int device) { context()->default_device = device; }
FORTRAN_FORMS(void, , omp_set_default_device)

int omp_get_ancestor_thread_num(int level) {
  if (level < 0 || level > context()->level) return -1;
  return level == context()->active_level ? context()->active_thread_num : 0;
}
FORTRAN_FORMS(int, return, omp_get_ancestor_thread_num)

int omp_get_team_size(int level) {
  if (level < 0 || level > context()->level) return -1;
  return level == context()->active_level ? context()->active_team_size : 1;
}
FORTRAN_FORMS(int, return, omp_get_team_size)

static unsigned without_modifier(unsigned schedule) { return schedule & __INT_MAX__; }

void omp_set_schedule(unsigned schedule, int chunk) {
  unsigned kind = without_modifier(schedule);
  if (kind < SCHEDULE_STATIC || kind > SCHEDULE_AUTO) return;
  context()->schedule = schedule;
  if (kind != SCHEDULE_AUTO) context()->chunk = chunk > 0 ? chunk : kind != SCHEDULE_STATIC;
}

void omp_set_schedule_(const unsigned *schedule, const int *chunk) { omp_set_schedule(*schedule, *chunk); }

void omp_set_schedule_8_(const unsigned *schedule, const long *chunk) { omp_set_schedule(*schedule, saturate(*chunk)); }

void omp_get_schedule(unsigned *schedule, int *chunk) {
  *schedule = context()->schedule;
  *chunk = context()->chunk;
}

void omp_get_schedule_(unsigned *schedule, int *chunk) {
  *schedule = without_modifier(context()->schedule);
  *chunk = context()->chunk;
}

void omp_get_schedule_8_(unsigned *schedule, long *chunk) {
  *schedule = without_modifier(context()->schedule);
  *chunk = context()->chunk;
}
