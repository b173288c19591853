// flags: -fopenmp
// Mapping a reference maps what it is bound to, also where the compiler can see that this is a global.
#include <cstdio>

int counter = 8;
double table[3] = {1, 2, 3};

int main() {
  int &count = counter;
  double(&row)[3] = table;
#pragma omp target map(tofrom : count, row)
  {
    row[2] += count;
    count += 11;
  }
  if (counter != 19 || table[2] != 11) return 1;
  std::puts("ok");
}
