// flags: -fopenmp
// A team's threads share its copy of a member or of a capture.
#include <cstdio>

const int n = 300;
static int rows[n];

#define FILL_ROWS                                                                                                      \
  _Pragma("omp target teams distribute private(factor, work) map(from : rows)") for (int i = 0; i < n; i++) {          \
    factor = i;                                                                                                        \
    _Pragma("omp parallel for") for (int j = 0; j < 8; j++) work[j] = factor;                                          \
    rows[i] = work[0] + work[7];                                                                                       \
  }

static bool is_right(int factor, int *work) {
  for (int i = 0; i < n; i++)
    if (rows[i] != 2 * i) return false;
  return factor == 5 && work[0] == 5;
}

struct Solver {
  int factor = 5, work[8] = {5};
  bool run() {
    FILL_ROWS
    return is_right(factor, work);
  }
};

int main() {
  int factor = 5, work[8] = {5};
  [&] { FILL_ROWS }();
  if (!is_right(factor, work) || !Solver().run()) return 1;
  puts("ok");
}
