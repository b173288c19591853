// flags: -fopenmp
// Nests that are large enough to be tiled, with edges that no tile fits.
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1031, COLUMNS = 1027, DEPTH = 19, ALL = ROWS * COLUMNS };

// It updates its result, which a repeated iteration would do twice.
#define PRODUCT                                                                                                        \
  for (int i = 0; i < rows / 2; i++)                                                                                   \
    for (int j = 0; j < columns / 2; j++) {                                                                            \
      int sum = 0;                                                                                                     \
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * columns + j];                                    \
      if (i != j) out[i * columns + j] += sum;                                                                         \
    }

// Both sides run along the inner loop, backwards, and one goes through a table.
#define DISTANCES                                                                                                      \
  for (int i = rows / 2; i > 0; i--)                                                                                   \
    for (int j = 0; j < columns; j += 2) {                                                                             \
      long sum = 0, row = a[i];                                                                                        \
      for (int k = 2 * depth; k > 1; k -= 2) sum = 3 * sum + abs(b[row * depth + k] - b[j * depth + k]) * a[k];        \
      out[i * columns + j] ^= sum % 1009;                                                                              \
    }

// One load is conditional, so only registers are shared.
#define SPARSE_PRODUCT                                                                                                 \
  for (int i = 0; i < rows; i++)                                                                                       \
    for (int j = 0; j < columns; j++) {                                                                                \
      int sum = 0;                                                                                                     \
      for (int k = 0; k < depth / 4; k++)                                                                              \
        if (k != 2) sum += a[i * depth + k] * b[k * columns + j];                                                      \
      out[i * columns + j] -= sum;                                                                                     \
    }

#define FILTER                                                                                                         \
  for (int i = rows - 3; i >= 0; i--)                                                                                  \
    for (int j = 1; j < columns - 1; j++) {                                                                            \
      int sum = 0;                                                                                                     \
      for (int y = 0; y < 3; y++)                                                                                      \
        for (int x = -1; x <= 1; x++) sum += a[3 * y + x + 1] * b[(i + y) * columns + j + x];                          \
      out[i * columns + j] = sum - out[i * columns + j];                                                               \
    }

#define ON_DEVICE _Pragma("omp target teams distribute parallel for collapse(2)")
#define PARAMETERS int rows, int columns, int depth, const int *restrict a, const int *restrict b, int *restrict out

static void on_device(PARAMETERS) {
  ON_DEVICE PRODUCT ON_DEVICE SPARSE_PRODUCT ON_DEVICE FILTER
#pragma omp target teams distribute parallel for collapse(2) num_teams(5) thread_limit(100)
      DISTANCES
}

static void on_host(PARAMETERS) { PRODUCT SPARSE_PRODUCT FILTER DISTANCES }

int main(void) {
  static int a[ROWS * DEPTH], b[ALL], device[ALL], host[ALL];
  for (int n = 0; n < ROWS * DEPTH; n++) a[n] = rand() % 100;
  for (int n = 0; n < ALL; n++) b[n] = rand() % 100, device[n] = host[n] = n;
#pragma omp target data map(to : a, b) map(device)
  on_device(ROWS, COLUMNS, DEPTH, a, b, device);
  on_host(ROWS, COLUMNS, DEPTH, a, b, host);
  for (int n = 0; n < ALL; n++)
    if (device[n] != host[n]) return 1;
  puts("ok");
}
