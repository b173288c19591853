// C++ in regions: members, references, lambdas, constructed globals, and virtual calls on objects of the device.
#include <cstdlib>

#pragma omp declare target
struct Shape {
  virtual int corners() const { return 0; }
};
struct Square : Shape {
  int corners() const override { return 4; }
};
__attribute__((noinline)) int corners_of(const Shape &shape) { return shape.corners(); }

int seed = 6;
struct Counter {
  int start;
  Counter() : start(seed + 1) {}
};
Counter counter;
#pragma omp end declare target

template <typename Body> static void for_each(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

struct Vector {
  int count;
  long *items;

  void fill(const long &value) {
#pragma omp target teams distribute parallel for map(from : items [0:count])
    for (int i = 0; i < count; i++) items[i] = value + i;
  }
};

extern "C" void check_objects() {
  long items[16], *at = items;
  Vector{16, items}.fill(10);
#pragma omp target data map(items) use_device_ptr(at)
  for_each(16, [=](int i) { at[i] += corners_of(Square()) * counter.start; });
  if (items[0] != 38 || items[15] != 53) std::exit(__LINE__);
}
