// flags: -fopenmp
// Every iteration runs once, whether the grid has a thread for each, one too few, or many to spare.
#include <stdio.h>

enum { MOST = 700 };

#define VISIT                                                                                                          \
  for (int i = 0; i < n; i++)                                                                                          \
    for (int k = 0; k <= i % 3; k++) visits[i]++;

int main(void) {
  static const int limits[] = {1, 33, 64, 100, 300};
  for (int n = 599; n <= 601; n++)
    for (int choice = 0; choice < 5; choice++) {
      int visits[MOST] = {0}, limit = limits[choice], teams = 600 / limit;
      long sum = 0;
#pragma omp target teams distribute parallel for thread_limit(limit)
      VISIT
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(limit)
      VISIT
#pragma omp target teams distribute parallel for num_teams(teams) num_threads(limit)
      VISIT
#pragma omp target teams distribute num_teams(teams)
      VISIT
#pragma omp target teams distribute parallel for num_teams(5000) thread_limit(32) reduction(+ : sum)
      for (int i = 0; i < n; i++) sum += i;
      if (sum != n * (n - 1) / 2) return 1;
      for (int i = 0; i < MOST; i++)
        if (visits[i] != (i < n ? 4 * (i % 3 + 1) : 0)) return 2;
    }
  puts("ok");
}
