// flags: -fopenmp
// Every form of initializer runs on the device too.
#include <cstdio>

#pragma omp declare target
volatile int seed = 5;
struct Counter {
  int start;
  Counter(int start) : start(start + seed) {}
};
Counter called(1), braced{2}, copied = 3, several[2] = {4, 5};
int assigned(seed + 1);
#pragma omp end declare target

int main()
{
  int sum;
#pragma omp target map(from: sum)
  sum = called.start + braced.start + copied.start + several[0].start + several[1].start + assigned;
  if (sum != 46)
    return 1;
  std::puts("ok");
}
