// flags: -fopenacc
// Reductions of arrays, sections, elements and structures.
#include <stdio.h>
#include <stdlib.h>

typedef double real;
struct vector { float x, y, z; };
struct extremes { int index; double value[2]; };
long global[4];

int main(void)
{
  int fixed[5] = {1}, matrix[2][3] = {{0}}, rows[10] = {0}, n = 40;
  double *heap = calloc(n, sizeof *heap);
  struct vector v = {1, 2, 3};
  struct extremes top = {0};
  real sum = 0;
#pragma acc parallel loop reduction(+: fixed, matrix[0:2][0:3], heap[2:n - 2], v, sum, global) reduction(max: top)
  for (int i = 0; i < 400; i++) {
    fixed[i % 5]++;
    matrix[i % 2][1] += 2;
    heap[2 + i % (n - 2)] += 1;
    v.x += 1, v.z -= 1;
    sum += i;
    global[3] += i;
    if (i > top.index) top.index = i;
    if (i % 7 > top.value[1]) top.value[1] = i % 7;
  }
  if (fixed[0] != 81 || fixed[4] != 80 || matrix[1][1] != 400 || matrix[1][2] || heap[1] || heap[2] != 11) return 1;
  if (v.x != 401 || v.y != 2 || v.z != -397 || sum != 79800 || global[3] != 79800) return 2;
  if (top.index != 399 || top.value[0] || top.value[1] != 6) return 3;

#pragma acc parallel copy(rows)
#pragma acc loop gang
  for (int j = 0; j < 10; j++)
#pragma acc loop vector reduction(+: rows[j])
    for (int i = 0; i < 100; i++) rows[j] += j;
  if (rows[9] != 900) return 4;
  puts("ok");
}
