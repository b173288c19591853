// flags: -fopenmp
// A large nest is run by bands of rows, padded to whole warps: every element is visited once, and the last one last.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int rows = 1031, columns = 1040, last_row = 0, last_column = 0;
  int *visits = calloc(rows * columns, sizeof *visits);
  long total = 0;
#pragma omp target teams distribute parallel for collapse(2) map(visits[0 : rows * columns]) reduction(+ : total) \
    lastprivate(last_row, last_column)
  for (int j = 1; j < rows; j++)
    for (int i = 5; i < columns - 2; i++) {
      visits[j * columns + i] += 1;
      total += i;
      last_row = j, last_column = i;
    }
  for (int j = 0; j < rows; j++)
    for (int i = 0; i < columns; i++) {
      int is_inside = j >= 1 && i >= 5 && i < columns - 2;
      if (visits[j * columns + i] != is_inside) return 1;
      total -= is_inside * i;
    }
  if (total != 0 || last_row != rows - 1 || last_column != columns - 3) return 2;
  puts("ok");
}
