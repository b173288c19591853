// Private copies of classes are constructed and destroyed; iterators, references and virtual calls work.
#include <cassert>
#include <iostream>
#include <iterator>

#pragma omp declare target
int alive;
#pragma omp end declare target

struct Counted {
  int value = 5;
  const Counted *self = this;
  Counted() { change(1); }
  Counted(const Counted &other) : value(other.value) { change(1); }
  Counted &operator=(const Counted &other) { return value = other.value, *this; }
  ~Counted() { change(self == this ? -1 : 1000); }
  static void change(int by) {
#pragma omp atomic
    alive += by;
  }
};

static Counted make(int value) {
  Counted made;
  made.value = value;
  return made;
}
#pragma omp declare reduction(+ : Counted : omp_out.value += omp_in.value) initializer(omp_priv = make(0))

struct Named {
  long tag = 3;
  virtual long name() const { return tag; }
  // The device never calls it, and could not.
  virtual void show() const { std::cout << tag; }
};
struct Shape {
  int side = 4;
  virtual int area() const { return 0; }
  virtual const Shape *self() const { return this; }
};
struct Square : Named, virtual Shape {
  int area() const override { return side * side + tag; }
  const Square *self() const override { return this; }
};

struct Grid {
  int scale = 3, total = 0;
  void fill(int (&cells)[40], int &sum) {
#pragma omp target teams distribute parallel for firstprivate(scale) reduction(+ : sum) map(cells, sum)
    for (int i = 0; i < 40; i++) sum += cells[i] = scale * i;
  }
};

static void work(int *results, int (&cells)[40]) {
  {
    Counted first = make(7), last, fresh[2], total = make(1);
#pragma omp parallel for firstprivate(first) lastprivate(last) private(fresh) reduction(+ : total) num_threads(5)
    for (int i = 0; i < 20; i++) last.value = first.value + fresh[1].value + i, total.value += i;
    results[0] = last.value, results[1] = total.value;
  }
  results[2] = alive;

  using Backwards = std::reverse_iterator<int *>;
  Backwards it;
  int weighted = 0;
#pragma omp parallel for reduction(+ : weighted) lastprivate(it)
  for (it = Backwards(cells + 40); it < Backwards(cells + 10); it += 2) weighted += *it;
#pragma omp parallel for reduction(+ : weighted)
  for (int cell : cells) weighted += cell == 9;
  results[3] = weighted, results[4] = it.base() - cells;

  Square square;
  const Shape *shape = &square;
  int (Shape::*method)() const = &Shape::area;
  results[5] = shape->area(), results[6] = (shape->self()->*method)(), results[7] = square.name();
}

int main() {
  int results[8] = {}, cells[40], sum = 0;
  Grid().fill(cells, sum);
  assert(sum == 2340);
#pragma omp target map(results, cells)
  work(results, cells);
  assert(results[0] == 31 && results[1] == 191 && results[2] == 0 && results[3] == 1126 && results[4] == 10);
  assert(results[5] == 19 && results[6] == 19 && results[7] == 3);
}
