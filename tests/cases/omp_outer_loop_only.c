// flags: -fopenmp
// The directive names only the outer loop. The inner one may join it only where its order cannot matter.
#include <omp.h>
#include <stdio.h>

enum { ROWS = 7, COLUMNS = 45, CELLS = ROWS * COLUMNS };

static void shift(int rows, int columns, int stride, int *to, const int *from) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) // tested
      to[i * stride + j] = from[i * stride + j] + 1;
}

static int check(int rows, int columns) {
  int a[CELLS] = {0}, b[CELLS] = {0}, sums[COLUMNS] = {0}, owners[CELLS], total = 0;
#pragma omp target data map(a, b)
  {
    shift(rows, columns, columns, b, a);
    // Each element now depends on its left neighbour.
    shift(rows, columns - 1, columns, a + 1, a);
  }
  for (int c = 0; c < CELLS; c++)
    if (b[c] != 1 || a[c] != c % columns) return 1;

#pragma omp target teams distribute parallel for reduction(+ : total, sums)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) total += a[i * columns + j], sums[j] += i;
  if (total != 990 * ROWS || sums[0] != 21 || sums[COLUMNS - 1] != 21) return 2;

#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 1; j < columns; j++) b[i * columns + j] += b[i * columns + j - 1];
  if (b[CELLS - 1] != COLUMNS) return 3;

#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) owners[i * columns + j] = 1024 * omp_get_team_num() + omp_get_thread_num();
  for (int c = 0; c < CELLS; c++)
    if (owners[c] != owners[c - c % columns]) return 4;

  // Each thread keeps its own last row and its own copy of the array.
  int kept[COLUMNS], last = -1, wrong = 0;
#pragma omp target parallel firstprivate(last) private(kept) reduction(+ : wrong)
  {
#pragma omp for
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++) kept[j] = a[i * columns + j] + i, last = i;
    for (int j = 0; j < columns && last >= 0; j += 11) wrong += kept[j] != j + last;
  }
  return wrong ? 5 : 0;
}

int main(int count, char **words) {
  if (omp_get_num_devices() == 0) return 77;
  int status = check(ROWS - 1 + count, COLUMNS - 1 + count);
  if (status == 0) puts("ok");
  return status;
}
