// flags: -fopenmp
// Arrays of variable length that do or do not fit a thread's local memory, nests whose rows differ in length, atomic
// sums of reals in a small table, and a long loop of slight iterations.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 40, LONG = (1 << 20) + 77 };

static int variable_arrays(int n) {
  int wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int i = 0; i < n; i++) {
    int *blocks[3];
    for (int k = 0; k < 3; k++) *(blocks[k] = __builtin_alloca(n)) = k;
    for (int round = 0; round < 2; round++) {
      int length = 1 + i * i * round, first[length], second[n];
      for (int k = 0; k < length; k++) first[k] = k, second[k % n] = -1;
      wrong += first[length - 1] != length - 1 || first[length / 2] != length / 2 || second[0] != -1;
    }
    wrong += *blocks[0] != 0 || *blocks[1] != 1 || *blocks[2] != 2;
  }
  return wrong;
}

static int triangles(int n) {
  int visits[N][N] = {{0}}, count = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : count)
  for (int i = 0; i < n; i++)
    for (int j = 3; j <= i; j++) visits[i][j] += 1, count++;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : count)
  for (int i = n - 1; i >= 0; i -= 2)
    for (int j = n - 1; j > 2 * i; j--) visits[i][j] += 2, count++;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      int in_first = j >= 3 && j <= i, in_second = i % 2 && j > 2 * i;
      if (visits[i][j] != in_first + 2 * in_second) return 1;
      count -= in_first + in_second;
    }
  return count;
}

static int atomic_sums(int n) {
  double table[5] = {0.5};
#pragma omp target teams distribute parallel for map(table)
  for (int i = 0; i < 100 * n; i++) {
#pragma omp atomic
    table[i % 4] -= 0.25;
  }
  return table[0] != 0.5 - 250 || table[3] != -250 || table[4] != 0;
}

static int slight_iterations(int n) {
  unsigned char *bytes = calloc(n + 1, 1);
#pragma omp target teams distribute parallel for map(bytes[ : n + 1])
  for (int i = 0; i < n; i++) bytes[i] += i % 251 + 1;
  int wrong = bytes[n];
  for (int i = 0; i < n; i++) wrong |= bytes[i] != i % 251 + 1;
  free(bytes);
  return wrong;
}

int main(int count, char **words) {
  if (omp_get_num_devices() == 0) return 77;
  int n = N - 1 + count;
  int status = variable_arrays(n) ? 1 : triangles(n) ? 2 : atomic_sums(n) ? 3 : slight_iterations(LONG) ? 4 : 0;
  if (status == 0) puts("ok");
  return status;
}
