// flags: -fopenacc
// Members, global arrays and std::max in kernels regions. A comment after a loop gives its verdict.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <openacc.h>

const int size = 50;
int table[size * size], order[size], largest;

struct Grid {
  int rows, columns;
  double *now, *next;

  double relax() {
    double change = 0;
#pragma acc kernels copyin(this[0 : 1]) copy(now[0 : rows * columns], next[0 : rows * columns])
    for (int i = 1; i < rows; i++)        // tested
      for (int j = 1; j < columns; j++) { // tested
        next[i * columns + j] = now[(i - 1) * columns + j] + now[i * columns + j - 1];
        change = std::max(change, std::abs(next[i * columns + j] - now[i * columns + j]));
      }
    return change;
  }
};

int main() {
  static double now[size * size], next[size * size];
  for (int i = 0; i < size * size; i++) table[i] = now[i] = i * 37 % 1009;
  for (int i = 0; i < size; i++) order[i] = i * 7 % size;

  double change = Grid{size, size, now, next}.relax(), want = 0;
  for (int i = size; i < size * size; i++)
    if (i % size != 0) want = std::max(want, std::abs(now[i - size] + now[i - 1] - now[i]));
  if (change != want) return 1;

#pragma acc kernels
  for (int i = 0; i < size; i++) { // independent
    next[i] = table[order[i]];
    largest = std::max(table[order[i]], largest);
  }
  if (largest != *std::max_element(table, table + size) || next[3] != table[21]) return 2;

  if (acc_get_device_type() == acc_device_host) return 77;
  std::puts("ok");
}
