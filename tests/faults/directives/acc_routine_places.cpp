// flags: -fopenacc
// `routine` in a class, on a lambda, and after the function's definition.
#include <cstdio>

struct Row {
  double cells[8];
#pragma acc routine seq
  constexpr int size() const { return 8; }
#pragma acc routine vector
  void scale(double factor) {
#pragma acc loop vector
    for (int i = 0; i < size(); i++) cells[i] *= factor;
  }
#pragma acc routine vector
  double sum() const;
};

double Row::sum() const {
  double total = 0;
#pragma acc loop vector reduction(+ : total)
  for (int i = 0; i < size(); i++) total += cells[i];
  return total;
}

double on_device(const double *values, int n) { return values[n]; }
#pragma acc routine(on_device) seq

#pragma acc routine seq bind(on_device)
auto either = [](const double *values, int n = 0) { return -values[n]; };

int main() {
  Row rows[4];
  double sums[4], picked[4];
  for (Row &row : rows)
    for (double &cell : row.cells) cell = 1;
#pragma acc parallel loop gang
  for (int j = 0; j < 4; j++) {
    rows[j].scale(j);
    sums[j] = rows[j].sum();
    picked[j] = either(rows[j].cells, 5);
  }
  if (sums[3] != 24 || picked[2] != 2 || either(rows[2].cells) != -2) return 1;
  puts("ok");
}
