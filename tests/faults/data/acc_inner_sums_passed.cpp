// flags: -fopenacc
// A sum that each gang restarts is that gang's own, also if it is a reference.
#include <cstdio>

static int rows[640];

static void add(int &total) {
#pragma acc parallel loop gang copyout(rows)
  for (int i = 0; i < 640; i++) {
    total = 1;
#pragma acc loop vector reduction(+ : total)
    for (int j = 0; j < 2000; j++) total += i;
    rows[i] = total;
  }
}

int main() {
  int spare = 0;
  add(spare);
  for (int i = 0; i < 640; i++)
    if (rows[i] != 2000 * i + 1) return 1;
  puts("ok");
}
