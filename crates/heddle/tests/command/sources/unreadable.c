// Each case has a load that the host makes for the kernel, through a pointer that is not mapped.
#include <stdio.h>
#include <stdlib.h>

struct shape {
  int rows, columns;
};
struct grid {
  struct shape *shape;
};

int main(int argc, char **argv) {
  int which = atoi(argv[1]), n = atoi(argv[2]), a[64] = {0}, sum = 0;
  struct shape shape = {8, 8};
  struct grid grid = {&shape};
  for (int i = 0; i < n; i++) a[i] = 1;
  if (which == 0) {
#pragma omp target teams distribute parallel for map(to : grid) reduction(+ : sum)
    for (int i = 0; i < grid.shape->rows; i++) sum += 1;
  } else if (which == 1) {
#pragma omp target teams distribute parallel for map(to : grid) reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += grid.shape->columns;
  } else {
#pragma omp target teams distribute parallel for map(to : grid, a) reduction(+ : sum)
    for (int i = 0; i < 64; i++)
      if (a[i])
        for (int j = 0; j < grid.shape->columns; j++) sum += j;
  }
  printf("sum %d\n", sum);
}
