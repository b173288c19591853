// flags: -fopenmp
// `kind(host)` and `kind(nohost)` with any GCC, also in attributes, and `target_device` where GCC parses it.
#include <cstdio>
#include <omp.h>

#pragma omp begin declare target
int on_host() { return 1; }
int on_device() { return 2; }
#pragma omp declare variant(on_host) match(device = {kind(host)})
#pragma omp declare variant(on_device) match(device = {kind("nohost")})
int place() { return 0; }
[[omp::directive(declare variant(on_device) match(device = {kind(nohost)}))]] int attributed() { return 0; }
#pragma omp end declare target

int counter;
#pragma omp declare target enter(counter)
#pragma omp requires unified_address

int main() {
  int got[2];
#pragma omp target map(from: got)
  got[0] = place(), got[1] = attributed() + counter;
  if (got[0] != 2 || got[1] != 2 || place() != 1 || attributed() != 0) return 1;
#if __GNUC__ >= 15
  for (int device : (int[]){0, omp_get_initial_device()}) {
    int is_host = -1;
#pragma omp metadirective when(target_device = {kind(nohost), arch(nvptx), device_num(device)}: target map(from: is_host))
    is_host = omp_is_initial_device();
    if (is_host != (device != 0)) return 2;
  }
#endif
  std::puts("ok");
}
