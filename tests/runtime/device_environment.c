// { dg-set-target-env-var OMP_NUM_TEAMS_ALL "2" }
// { dg-set-target-env-var OMP_NUM_TEAMS_DEV "5" }
// { dg-set-target-env-var OMP_NUM_TEAMS_DEV_0 "3" }
// { dg-set-target-env-var OMP_TEAMS_THREAD_LIMIT_ALL "6" }
// The most specific form of a variable gives a device its default, and a clause overrides that.
#include <omp.h>

int main(void) {
  int teams, limit, asked, reported;
#pragma omp target teams map(from : teams, limit)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) teams = omp_get_num_teams(), limit = omp_get_thread_limit();
#pragma omp target teams num_teams(4) map(from : asked)
  if (omp_get_team_num() == 0) asked = omp_get_num_teams();
#pragma omp target map(from : reported)
  reported = 10 * omp_get_max_teams() + omp_get_teams_thread_limit();
  return teams != 3 || limit != 6 || asked != 4 || reported != 36;
}
