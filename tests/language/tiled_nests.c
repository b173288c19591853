// flags: -fopenmp
// Nests that are large enough to be tiled, with edges that no tile fits.
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 771, COLUMNS = 701, DEPTH = 5, ALL = ROWS * COLUMNS };

// It updates its result, which a repeated iteration would do twice.
#define PRODUCT                                                                                                        \
  for (int i = 0; i < rows; i++)                                                                                       \
    for (int j = 0; j < columns; j++) {                                                                                \
      int sum = 0;                                                                                                     \
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * columns + j];                                    \
      if (i != j) out[i * columns + j] += sum;                                                                         \
    }

#define FILTER                                                                                                         \
  for (int i = rows - 1; i >= 0; i--)                                                                                  \
    for (int j = 1; j < columns - 1; j++) {                                                                            \
      int sum = 0;                                                                                                     \
      for (int y = -1; y <= 1; y++)                                                                                    \
        for (int x = -1; x <= 1; x++)                                                                                  \
          if (i + y >= 0 && i + y < rows) sum += a[3 * y + x + 4] * b[(i + y) * columns + j + x];                      \
      out[i * columns + j] = sum - out[i * columns + j];                                                               \
    }

#define BOX                                                                                                            \
  for (int i = 0; i < rows - 2; i++)                                                                                   \
    for (int j = 0; j < columns - 2; j++) {                                                                            \
      int sum = 0;                                                                                                     \
      for (int y = 0; y < 3; y++)                                                                                      \
        for (int x = 0; x < 3; x++) sum += b[(i + y) * columns + j + x];                                               \
      out[i * columns + j] ^= sum;                                                                                     \
    }

#define ON_DEVICE _Pragma("omp target teams distribute parallel for collapse(2)")
#define PARAMETERS int rows, int columns, int depth, const int *restrict a, const int *restrict b, int *restrict out

static void on_device(PARAMETERS) { ON_DEVICE PRODUCT ON_DEVICE FILTER ON_DEVICE BOX }

static void on_host(PARAMETERS) { PRODUCT FILTER BOX }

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
