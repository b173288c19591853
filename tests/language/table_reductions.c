// flags: -fopenmp -fopenacc
// Reduced arrays of reals get the right sums, and the same bits each time, whatever their size and their updates.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 3001
#define MOST 700
static int bin[N];
static double weight[N];

#define UPDATES                        \
  table[bin[i] % bins] += weight[i];   \
  if (i % 3 == 0) table[i % bins] -= 0.1 * weight[i]

static void serial(int bins, double *table) {
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void combined(int bins, double *table) {
#pragma omp target teams distribute parallel for reduction(+ : table[0 : bins]) map(to : bin, weight)
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void sized(int bins, double *table) {
#pragma omp target teams distribute parallel for reduction(+ : table[0 : bins]) num_teams(37) num_threads(64)
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void without_teams(int bins, double *table) {
#pragma omp target parallel for reduction(+ : table[0 : bins]) map(tofrom : table[0 : bins])
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void part_of_a_warp(int bins, double *table) {
#pragma omp target teams distribute parallel for reduction(+ : table[0 : bins]) num_teams(3) num_threads(5)
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void in_an_inner_loop(int bins, double *table) {
#pragma omp target teams distribute parallel for reduction(+ : table[0 : bins]) num_teams(2) thread_limit(32)
  for (int start = 0; start < N; start += 10)
    for (int i = start; i < start + 10 && i < N; i++) {
      UPDATES;
    }
}

static void gangs(int bins, double *table) {
#pragma acc parallel loop reduction(+ : table[0 : bins]) copyin(bin, weight)
  for (int i = 0; i < N; i++) {
    UPDATES;
  }
}

static void fixed_sizes(void) {
  float small[40] = {0};
  double large[MOST] = {0}, count = 0;
#pragma omp target teams distribute parallel for reduction(+ : large, count) reduction(max : small)
  for (int i = 0; i < N; i++) {
    large[i % MOST] += 1;
    small[i % 40] = small[i % 40] < i ? i : small[i % 40];
    count += 1;
  }
#pragma omp target teams distribute parallel for reduction(+ : large[1 : MOST - 1], small)
  for (int i = 0; i < N; i++) large[1 + i % 2] += 1, small[39] += 1;
  if (count != N || large[0] != 5 || large[1] != 1506 || large[MOST - 1] != 4 || small[0] != 3000 || small[39] != 6000)
    abort();
}

int main(void) {
  void (*const ways[])(int, double *) = {combined, sized, without_teams, part_of_a_warp, in_an_inner_loop, gangs};
  const int sizes[] = {1, 50, MOST};
  for (int i = 0; i < N; i++) bin[i] = i * 2654435761u >> 12, weight[i] = 1.0 / (1 + i % 97);
  for (int way = 0; way < 6; way++)
    for (int size = 0; size < 3; size++) {
      double want[MOST] = {1}, first[MOST] = {1}, second[MOST] = {1};
      serial(sizes[size], want), ways[way](sizes[size], first), ways[way](sizes[size], second);
      for (int b = 0; b < MOST; b++)
        if (fabs(first[b] - want[b]) > 1e-10 || memcmp(&first[b], &second[b], sizeof(double)))
          return printf("way %d, %d bins: %g and %g for %g\n", way, sizes[size], first[b], second[b], want[b]);
    }
  fixed_sizes();
  puts("ok");
}
