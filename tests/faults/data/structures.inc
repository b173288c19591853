// Structures of pointers in C: arrays of them, chains, members allocated later, and swapped pointers.
#include <stdio.h>
#include <stdlib.h>

#ifdef _OPENACC
#define DIRECTIVE(acc, omp) _Pragma(acc)
#else
#define DIRECTIVE(acc, omp) _Pragma(omp)
#endif
#define LOOP DIRECTIVE("acc parallel loop", "omp target teams distribute parallel for")

typedef struct { int n; double *v; } Field;
typedef struct { Field *fields, own; double *old, *new; } Mesh;
static Mesh global;

static void step(Mesh *m) {
  LOOP for (int i = 0; i < m->own.n; i++) m->new[i] = m->old[i] + m->fields[i % 2].v[i] + m->own.v[i];
  double *swap = m->old;
  m->old = m->new, m->new = swap;
}

static double *filled(double value) {
  double *p = malloc(4 * sizeof *p);
  for (int i = 0; i < 4; i++) p[i] = value;
  return p;
}

static int run(Mesh *m) {
  m->own.n = 4;
  DIRECTIVE("acc enter data copyin(m[0:1])", "omp target enter data map(to: m[0:1])")
  m->fields = calloc(2, sizeof(Field)), m->old = filled(0), m->new = filled(0), m->own.v = filled(100);
  DIRECTIVE("acc enter data copyin(m->fields[0:2], m->old[0:4], m->new[0:4], m->own.v[0:4])",
            "omp target enter data map(to: m->fields[0:2], m->old[0:4], m->new[0:4], m->own.v[0:4])")
  for (int k = 0; k < 2; k++) {
    m->fields[k].v = filled(k + 1);
    DIRECTIVE("acc enter data copyin(m->fields[k].v[0:4])", "omp target enter data map(to: m->fields[k].v[0:4])")
  }
  for (int t = 0; t < 3; t++) step(m);
  DIRECTIVE("acc exit data copyout(m->old[0:4])", "omp target exit data map(from: m->old[0:4])")
  return m->old[0] != 303 || m->old[3] != 306;
}

int main(void) {
  Mesh local;
  if (run(&local)) return 1;
  if (run(&global)) return 2;
  Field f = {4, filled(1)};
  DIRECTIVE("acc parallel loop copyin(f) copy(f.v[0:f.n])", "omp target teams distribute parallel for map(to: f) map(f.v[0:f.n])")
  for (int i = 0; i < f.n; i++) f.v[i] += i;
  DIRECTIVE("acc parallel loop copy(f.v[1:2])", "omp target teams distribute parallel for map(f.v[1:2])")
  for (int i = 1; i < 3; i++) f.v[i] += f.n;
  if (f.v[2] != 7 || f.v[3] != 4) return 3;
  int n = 3;
  double grid[n][n + 1];
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++) grid[i][j] = 0;
  DIRECTIVE("acc data copyin(grid)", "omp target data map(to: grid)") {
    LOOP for (int i = 0; i < n; i++)
      for (int j = 0; j <= n; j++) grid[i][j] = 1 + i;
    DIRECTIVE("acc update self(grid[0:n][1:1])", "omp target update from(grid[0:n][1:1])")
  }
  if (grid[2][1] != 3 || grid[1][2] != 0) return 4;
  puts("ok");
}
