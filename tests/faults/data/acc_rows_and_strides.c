// flags: -fopenacc
// Rows that are reached through pointers, rows of variable length, a column of a matrix, and `zero`.
#include <stdio.h>
#include <stdlib.h>

struct grid { int n, *cells; };

static int total(const struct grid *g)
{
  int sum = 0;
#pragma acc parallel loop reduction(+: sum)
  for (int i = 0; i < g->n; i++)
    sum += g->cells[i];
  return sum;
}

int main(void)
{
  int n = 5, m = 7, **rows = malloc(n * sizeof *rows), (*flat)[m] = calloc(n, sizeof *flat), counts[4] = {9, 9, 9, 9};
  for (int i = 0; i < n; i++)
    rows[i] = calloc(m, sizeof(int));
#pragma acc data copy(rows[1:n - 1][0:m], flat[2:3][0:m]) copyout(zero: counts)
  {
#pragma acc parallel loop collapse(2)
    for (int i = 2; i < n; i++)
      for (int j = 0; j < m; j++) {
        rows[i][j] = flat[i][j] = 10 * i + j;
#pragma acc atomic
        counts[j % 4]++;
      }
#pragma acc update self(flat[2:3][4:1], rows[3:2][1:2])
    if (flat[3][4] != 34 || flat[3][5] != 0 || flat[3][3] != 0 || rows[4][2] != 42 || rows[4][3] != 0)
      return 1;
  }
  if (rows[4][6] != 46 || flat[2][0] != 20 || counts[0] != 6 || counts[3] != 3)
    return 2;
  struct grid g = {m, rows[2]};
#pragma acc data copyin(readonly: rows[2][0:m])
  if (total(&g) != 161)
    return 3;
  puts("ok");
}
