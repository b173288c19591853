// flags: -fopenmp
// Mapping a reference maps what it is bound to, also where the compiler can see that this is a global.
#include <cstdio>

int counter = 8;
double table[3] = {1, 2, 3};
double *cursor = table;
struct Pair {
  int first, second;
} pair = {4, 5}, *chosen = &pair;

int main() {
  int &count = counter;
  double(&row)[3] = table;
#pragma omp target map(tofrom : count, row)
  {
    row[2] += count;
    count += 11;
  }
  if (counter != 19 || table[2] != 11) return 1;

  double *&place = cursor;
#pragma omp target map(tofrom : place[1 : 2])
  place[1] += place[2];
  if (table[1] != 13 || cursor != table) return 2;

  Pair &both = pair;
  Pair *&which = chosen;
#pragma omp target map(tofrom : both.second)
  both.second += 10;
#pragma omp target map(tofrom : which[0 : 1])
  which->first += which->second;
  if (pair.first != 19 || pair.second != 15 || chosen != &pair) return 3;
  std::puts("ok");
}
