// { dg-shouldfail "" }
// { dg-output {device 0 has no memory left for `huge` \(1099511627776 bytes\)\s+in `omp target data` at \S*memory.c:11} }
// { dg-output {.*note: `large` \(8000000 bytes.*memory.c:10\s+note: `small` \(40 bytes} }
#include <sys/mman.h>

char small[40], large[8000000];
long bytes = 1l << 40;
int main(void) {
  char *huge = mmap(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
#pragma omp target enter data map(alloc : small, large)
#pragma omp target data map(alloc : huge[ : bytes])
  ;
}
