// flags: -fopenmp
// Barriers where threads are idle or not, at a kernel's end or in its middle.
#include <omp.h>
#include <stdio.h>

enum { TEAMS = 3, MOST = 96, ROUNDS = 5 };

// Each round passes the values on by one thread.
#define ROTATE(ring, out)                                                                                              \
  _Pragma("omp parallel num_threads(threads)") {                                                                       \
    int me = omp_get_thread_num(), value = me;                                                                         \
    for (int round = 0; round < ROUNDS; round++) {                                                                     \
      ring[me] = value;                                                                                                \
      _Pragma("omp barrier") value = ring[(me + 1) % threads];                                                         \
      _Pragma("omp barrier")                                                                                           \
    }                                                                                                                  \
    out[me] = value;                                                                                                   \
  }

int main(void) {
  static const int counts[] = {1, 7, 32, 45, 64, MOST};
  for (int n = 0; n < 6; n++) {
    int threads = counts[n], last[TEAMS][MOST], first[TEAMS][MOST], second[TEAMS][MOST], dealt[TEAMS][MOST];
#pragma omp target teams num_teams(TEAMS) map(from : last)
    {
      int ring[MOST];
      ROTATE(ring, last[omp_get_team_num()])
    }
#pragma omp target teams num_teams(TEAMS) map(from : first, second)
    {
      int ring[MOST];
      ROTATE(ring, first[omp_get_team_num()])
      ROTATE(ring, second[omp_get_team_num()])
    }
#pragma omp target teams distribute num_teams(2) map(from : dealt)
    for (int team = 0; team < TEAMS; team++) {
      int ring[MOST];
      ROTATE(ring, dealt[team])
    }
    for (int team = 0; team < TEAMS; team++)
      for (int me = 0; me < threads; me++) {
        int want = (me + ROUNDS) % threads;
        if (last[team][me] != want || first[team][me] != want || second[team][me] != want) return 1;
        if (dealt[team][me] != want) return 2;
      }
  }
  puts("ok");
}
