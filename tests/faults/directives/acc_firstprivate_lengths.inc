#include <stdio.h>
#include <stdlib.h>

enum { GANGS = 50 };

#define CHECK(condition) \
  if (!(condition)) printf("line %d\n", __LINE__), exit(1)

static void sections(int first, int n) {
  double *weights = (double *)malloc((first + n) * sizeof *weights), out[GANGS];
  for (int i = 0; i < first + n; i++) weights[i] = i;
#pragma acc parallel loop firstprivate(weights[first : n]) copyout(out)
  for (int g = 0; g < GANGS; g++) out[g] = weights[first + g % n];
  for (int g = 0; g < GANGS; g++) CHECK(out[g] == first + g % n);

#pragma acc parallel num_gangs(GANGS) firstprivate(weights[first : n]) copyout(out)
#pragma acc loop gang
  for (int g = 0; g < GANGS; g++) {
#pragma acc loop vector
    for (int i = first; i < first + n; i++) weights[i] += g;
    out[g] = weights[first] + weights[first + n - 1];
  }
  for (int g = 0; g < GANGS; g++) CHECK(out[g] == 2 * (first + g) + n - 1);
  CHECK(weights[first] == first);
  free(weights);
}

static void arrays(int rows, int n) {
  int table[rows][n], unused[n], out[GANGS];
  for (int j = 0; j < rows; j++)
    for (int i = 0; i < n; i++) table[j][i] = -1, unused[i] = 0;
  // The copies start from the host's values, not from those that are present.
#pragma acc data copyin(table)
  {
    for (int j = 0; j < rows; j++)
      for (int i = 0; i < n; i++) table[j][i] = 1000 * j + i;
#pragma acc parallel loop firstprivate(table, unused) copyout(out)
    for (int g = 0; g < GANGS; g++) out[g] = table[rows - 1][g % n];
  }
  for (int g = 0; g < GANGS; g++) CHECK(out[g] == 1000 * (rows - 1) + g % n);

#pragma acc parallel loop gang num_gangs(GANGS) firstprivate(table) copyout(out) async
  for (int g = 0; g < GANGS; g++) {
    table[1][n - 1] += g;
    out[g] = table[1][n - 1] + sizeof table;
  }
#pragma acc wait
  for (int g = 0; g < GANGS; g++) CHECK(out[g] == 1000 + n - 1 + g + (int)sizeof table);

#pragma acc serial firstprivate(table) copyout(out[0 : 1])
  out[0] = ++table[0][2];
  CHECK(out[0] == 3 && table[0][2] == 2 && table[1][n - 1] == 1000 + n - 1);

#pragma acc serial copy(table[1 : 1][0 : n])
  table[1][0] = 5;
  CHECK(table[1][0] == 5);
}

static void reduced(int n) {
  int sums[n], out[GANGS];
  for (int i = 0; i < n; i++) sums[i] = i;
#pragma acc parallel loop gang num_gangs(GANGS) firstprivate(sums) copyout(out)
  for (int g = 0; g < GANGS; g++) {
#pragma acc loop vector reduction(+ : sums)
    for (int i = 0; i < 100; i++) sums[2] += g;
    out[g] = sums[2];
  }
  for (int g = 0; g < GANGS; g++) CHECK(out[g] == 2 + 100 * g);
}

int main(int argc, char **argv) {
  sections(argc + 2, argc + 300);
  arrays(argc + 2, argc + 40);
  reduced(argc + 4);
  puts("ok");
}
