// new and delete in all their forms, guarded statics, containers, and a throw from the standard library.
// { dg-require-effective-target offload_device }
// { dg-additional-options "-std=c++17" }
// { dg-shouldfail "vector::at throws" }
// { dg-output "all checked\n.*_M_range_check: __n .which is 7.*std::out_of_range was thrown" }
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <new>
#include <numeric>
#include <vector>

#pragma omp declare target
int alive, initializations;

static int add(int &counter, int amount) { return __atomic_add_fetch(&counter, amount, __ATOMIC_RELAXED); }

struct Shape {
  Shape() { add(alive, 1); }
  virtual ~Shape() { add(alive, -1); }
  virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  Square(int side = 2) : side(side) {}
  int area() const override { return side * side; }
};

struct alignas(256) Wide {
  int value = 5;
};

static int once() {
  static int value = 40 + add(initializations, 1);
  return value;
}

static void use_objects(int i) {
  std::unique_ptr<Shape> shape = std::make_unique<Square>(i);
  assert(shape->area() == i * i);
  Square *squares = new Square[i % 3 + 1];
  assert(squares[i % 3].area() == 4);
  delete[] squares;
  Wide *volatile wide = new Wide;
  assert(reinterpret_cast<std::uintptr_t>(wide) % 256 == 0 && wide->value == 5);
  delete wide;
  int *volatile optional = new (std::nothrow) int(i);
  assert(*optional == i);
  delete optional;
  assert(once() == 41);

  std::vector<int> numbers;
  for (int k = 0; k < i % 7; k++) numbers.push_back(k);
  std::reverse(numbers.begin(), numbers.end());
  assert(std::accumulate(numbers.begin(), numbers.end(), 0) == i % 7 * (i % 7 - 1) / 2);
}
#pragma omp end declare target

int main(int argc, char **) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++) use_objects(i);
#pragma omp target update from(alive, initializations)
  assert(alive == 0 && initializations == 1);
  std::puts("all checked");
  std::fflush(stdout);
#pragma omp target
  std::vector<int>(3).at(argc + 6) = 1;
}
