// Classes that own device data, inheritance, templates, references and functors.
#include <array>
#include <cstdio>
#include <vector>

#ifdef _OPENACC
#define DIRECTIVE(acc, omp) _Pragma(acc)
#else
#define DIRECTIVE(acc, omp) _Pragma(omp)
#endif
#define LOOP DIRECTIVE("acc parallel loop", "omp target teams distribute parallel for")

template <class T> struct Array {
  int n;
  T *data;
  Array(int n, T value) : n(n), data(new T[n]) {
    for (int i = 0; i < n; i++) data[i] = value;
    DIRECTIVE("acc enter data copyin(this, data[0:n])", "omp target enter data map(to: this[0:1], data[0:n])")
  }
  ~Array() {
    DIRECTIVE("acc exit data delete(data[0:n], this[0:1])", "omp target exit data map(delete: data[0:n], this[0:1])")
    delete[] data;
  }
  void fetch() { DIRECTIVE("acc update self(data[0:n])", "omp target update from(data[0:n])") }
  T &operator[](int i) { return data[i]; }
  const T &operator[](int i) const { return data[i]; }
  T sum() const {
    T total = 0;
    DIRECTIVE("acc parallel loop reduction(+: total)", "omp target teams distribute parallel for reduction(+: total)")
    for (int i = 0; i < n; i++) total += data[i];
    return total;
  }
};

struct Base {
  double factor = 2;
  virtual ~Base() {}
};
struct Other {
  int shift = 1;
};
struct Solver : Base, Other {
  Array<double> &u, &source;
  std::array<int, 2> pair{{3, 4}};
  double energy = 0;
  static constexpr int constant = 5;
  Solver(Array<double> &u, Array<double> &source) : u(u), source(source) {}
  void step() {
    LOOP for (int i = 0; i < u.n; i++) u[i] = factor * source[i] + shift + pair[i % 2] + constant;
  }
  void measure() {
    double &e = energy;
    DIRECTIVE("acc parallel loop reduction(+: e)", "omp target teams distribute parallel for reduction(+: e)")
    for (int i = 0; i < u.n; i++) e += u.data[i];
  }
};

template <class F> void each(int n, const F &f) {
  LOOP for (int i = 0; i < n; i++) f(i);
}
template <class T, class F> void fold(int n, T &result, F &&f) {
  DIRECTIVE("acc parallel loop reduction(+: result)", "omp target teams distribute parallel for reduction(+: result)")
  for (int i = 0; i < n; i++) result += f(i);
}
struct Doubler {
  double *p;
  void operator()(int i) const { p[i] *= 2; }
};
void through_references(double *&p, int (&table)[4], const int &n, std::array<int, 4> &out) {
  LOOP for (int i = 0; i < n; i++) table[i] = out[i] = p[i];
}

int main() {
  Array<double> u(8, 1.0), source(8, 3.0);
  Solver solver(u, source);
  solver.step();
  solver.measure();
  if (solver.energy != 124 || solver.u.sum() != 124) return 1;
  each(8, Doubler{source.data});
  each(8, [&](int i) { source[i] += solver.u[i]; });
  each(8, [p = source.data, k = 1](int i) { p[i] += k; });
  double total = 0;
  fold(8, total, [&](int i) { return source[i]; });
  if (total != 124 + 56) return 2;
  int table[4];
  std::array<int, 4> out;
  through_references(source.data, table, 4, out);
  if (table[3] != 23 || out[0] != 22) return 3;
  source.fetch();
  if (source[1] != 23) return 4;
  std::vector<int> v(6, 1);
  int *p = v.data();
  DIRECTIVE("acc data copy(p[0:6])", "omp target data map(p[0:6])") {
    LOOP for (int i = 0; i < 6; i++) v[i] += v.size();
    auto generic = [&](auto k) {
      LOOP for (int i = 0; i < 6; i++) p[i] += k + table[0];
    };
    generic(1);
  }
  if (v[5] != 30) return 5;
  std::puts("ok");
}
