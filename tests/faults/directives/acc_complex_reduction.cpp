// flags: -fopenacc
// Reductions of classes, through a reference and in a template.
#include <array>
#include <complex>
#include <cstdio>

template <typename T> T total(const T *values, int n) {
  T sum{};
#pragma acc parallel loop reduction(+: sum) copyin(values[0:n])
  for (int i = 0; i < n; i++) sum += values[i];
  return sum;
}

void count(std::array<int, 3> &bins) {
#pragma acc parallel loop reduction(+: bins)
  for (int i = 0; i < 99; i++) bins[i % 3] += 1;
}

int main() {
  std::complex<double> waves[50];
  int numbers[50];
  for (int i = 0; i < 50; i++) waves[i] = {1, double(i)}, numbers[i] = i;
  if (total(waves, 50) != std::complex<double>(50, 1225) || total(numbers, 50) != 1225) return 1;
  std::array<int, 3> bins = {1, 2, 3};
  count(bins);
  if (bins != std::array<int, 3>{34, 35, 36}) return 2;
  std::puts("ok");
}
