// flags: -fopenacc
// A `kernels` region finds the device's data through a pointer that is captured or passed by reference.
#include <cstdio>

const int n = 100;

struct Grid {
  int cells[n];
  void fill() {
    [this] {
#pragma acc kernels
      for (int i = 0; i < n; i++) cells[i] = i;
    }();
  }
};

static void add(int *&p) {
#pragma acc kernels
  for (int i = 0; i < n; i++) p[i] += 4 * i;
}

int main() {
  int *p = new int[n];
#pragma acc enter data create(p[0 : n])
  [=] {
#pragma acc kernels
    for (int i = 0; i < n; i++) p[i] = i;
  }();
  [&] {
#pragma acc kernels
    for (int i = 0; i < n; i++) p[i] += 2 * i;
  }();
  add(p);
#pragma acc exit data copyout(p[0 : n])
  Grid grid = {};
  grid.fill();
  for (int i = 0; i < n; i++)
    if (p[i] != 7 * i || grid.cells[i] != i) return 1;
  puts("ok");
}
