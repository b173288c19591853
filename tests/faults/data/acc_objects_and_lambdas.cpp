// flags: -fopenacc
// Lambdas in lambdas, captures by reference, `this`, views and references, none of which a clause names.
#include <cstdio>
#include <vector>

template <class F> void each(int n, F f) {
#pragma acc parallel loop
  for (int i = 0; i < n; i++) f(i);
}

struct View {
  int *data, n;
  int &operator()(int i) const { return data[i]; }
};

struct Solver {
  int *out, offset, table[4];
  void direct(int n) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) out[i] += offset + table[i % 4];
  }
  void through_lambda(int n) {
    each(n, [this](int i) { out[i] += offset; });
  }
  void within_lambda(int n, int &bonus) {
    auto run = [&] {
#pragma acc parallel loop
      for (int i = 0; i < n; i++) out[i] += offset + bonus;
    };
    run();
  }
};

void sum(const View &view, long &total) {
#pragma acc parallel loop reduction(+: total)
  for (int i = 0; i < view.n; i++) total += view(i);
}

int main() {
  std::vector<int> store(8);
  int *x = store.data(), step = 2, bonus = 100, last = 0;
  View view{x, 8};
  Solver solver{x, 10, {1, 2, 3, 4}};
  long total = 1;
#pragma acc data copy(x[:8])
  {
    auto inner = [=](int i) { view(i) += step; };
    each(8, [=](int i) { inner(i); });
    each(8, [&](int i) {
      x[i] += step;
      if (i == 7) last = x[i];
    });
    solver.direct(8);
    solver.through_lambda(8);
    solver.within_lambda(8, bonus);
    sum(view, total);
  }
  for (int i = 0; i < 8; i++)
    if (store[i] != 135 + i % 4) return 1;
  if (last != 4 || total != 1 + 8 * 135 + 12) return 2;
  std::puts("ok");
}
