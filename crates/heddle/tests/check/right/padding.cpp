// flags: -fopenmp
// Structs that the device fills, with gaps that it never writes, are copied around.
#include <cstdio>

struct Item {
  char tag;
  double weight;
  short count;
  unsigned flag : 1;
};

int main() {
  Item made[64], moved[64];
  double total = 0;
#pragma omp target data map(alloc : made) map(from : moved)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) made[i].tag = 1, made[i].weight = i, made[i].count = 2, made[i].flag = 1;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) moved[i] = made[63 - i];
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (int i = 0; i < 64; i++) {
      Item item = moved[i];
      if (item.flag) total += item.tag + item.count * item.weight;
    }
  }
  if (total == 64 + 63 * 64) std::puts("ok");
}
