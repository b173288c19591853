// Rows behind pointers, members and references in clauses, a captured `*this`, and smart pointers.
#include <cstdio>
#include <memory>
#include <vector>

#ifdef _OPENACC
#define DIRECTIVE(acc, omp) _Pragma(acc)
#else
#define DIRECTIVE(acc, omp) _Pragma(omp)
#endif
#define LOOP DIRECTIVE("acc parallel loop", "omp target teams distribute parallel for")

namespace grid {
struct Matrix {
  int rows = 2, columns = 4;
  double **row;
  double fixed[4] = {1, 2, 3, 4};
  static double shared[4];
  Matrix() : row(new double *[rows]) {
    for (int i = 0; i < rows; i++) row[i] = new double[columns]();
  }
  void fill(double value) {
    DIRECTIVE("acc parallel loop copy(row[0:rows][0:columns]) copyin(fixed, shared)",
              "omp target teams distribute parallel for map(row[0:rows][0:columns]) map(to: fixed, shared)")
    for (int j = 0; j < columns; j++)
      for (int i = 0; i < rows; i++) row[i][j] = value + fixed[j] + shared[j];
  }
};
double Matrix::shared[4] = {10, 10, 10, 10};
} // namespace grid

struct Field {
  double *v;
  int n;
  void scale(double by) {
    auto body = [*this, by](int i) { v[i] *= by; };
    DIRECTIVE("acc parallel loop copy(v[0:n])", "omp target teams distribute parallel for map(v[0:n])")
    for (int i = 0; i < n; i++) body(i);
  }
  void shift(double by) {
    [&] {
      DIRECTIVE("acc parallel loop copy(v[0:n])", "omp target teams distribute parallel for map(v[0:n])")
      for (int i = 0; i < n; i++) v[i] += by;
    }();
  }
};

template <class T, int N> void add(T (&a)[N], const Field &f, Field *g) {
  DIRECTIVE("acc parallel loop copy(a[1:N - 1]) copyin(f.v[0:f.n], g->v[0:g->n])",
            "omp target teams distribute parallel for map(a[1:N - 1]) map(to: f.v[0:f.n], g->v[0:g->n])")
  for (int i = 1; i < N; i++) a[i] += f.v[i] + g->v[i] + f.n + g->n;
}

int main() {
  grid::Matrix m;
  m.fill(100);
  if (m.row[1][3] != 114) return 1;
  std::vector<double> x(4, 1), y(4, 2);
  Field f{x.data(), 4}, g{y.data(), 4};
  f.scale(3), f.shift(1);
  if (x[3] != 4) return 2;
  int a[4] = {};
  add(a, f, &g);
  if (a[0] != 0 || a[3] != 14) return 3;
  std::vector<Field> all{f, g};
  for (auto &field : all) {
    DIRECTIVE("acc enter data copyin(field, field.v[0:field.n])", "omp target enter data map(to: field, field.v[0:field.n])")
    LOOP for (int i = 0; i < field.n; i++) field.v[i] += 1;
    DIRECTIVE("acc exit data copyout(field.v[0:field.n]) delete(field)",
              "omp target exit data map(from: field.v[0:field.n]) map(release: field)")
  }
  if (x[0] != 5 || y[3] != 3) return 4;
  auto owner = std::make_unique<double[]>(4);
  double *raw = owner.get();
  DIRECTIVE("acc data copy(raw[0:4])", "omp target data map(raw[0:4])")
  LOOP for (int i = 0; i < 4; i++) owner[i] = i;
  if (owner[3] != 3) return 5;
  std::puts("ok");
}
