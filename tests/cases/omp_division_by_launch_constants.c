// flags: -fopenmp
// A divisor that is the same for a whole launch becomes a multiplication; every sign and extreme must come out right.
#include <limits.h>
#include <stdio.h>

static const long edges[] = {0, 1, 2, 3, 7, 641, 65536, INT_MAX - 1, INT_MAX, 1L << 31, UINT_MAX - 1, UINT_MAX, 1L << 32,
                             (1L << 32) + 1, LONG_MAX};
enum { EDGES = sizeof edges / sizeof *edges, COUNT = 2 * EDGES };

#define CHECK(type)                                                                                                    \
  for (int k = 0; k < COUNT; k++) {                                                                                    \
    type n[COUNT], q[COUNT], r[COUNT], d = k < EDGES ? edges[k] : ~edges[k - EDGES];                                   \
    if (d == 0) continue;                                                                                              \
    for (int i = 0; i < COUNT; i++) n[i] = i < EDGES ? edges[i] : ~edges[i - EDGES];                                   \
    for (int i = 0; i < COUNT; i++) n[i] |= d == -1; /* the least number over -1 overflows */                          \
    _Pragma("omp target teams distribute parallel for") for (int i = 0; i < COUNT; i++) {                              \
      q[i] = n[i] / d;                                                                                                 \
      r[i] = n[i] % d;                                                                                                 \
    }                                                                                                                  \
    for (int i = 0; i < COUNT; i++)                                                                                    \
      if (q[i] != n[i] / d || r[i] != n[i] % d) return printf(#type " %ld / %ld\n", (long)n[i], (long)d), 1;           \
  }

int main(void) {
  CHECK(int)
  CHECK(unsigned)
  CHECK(long)
  CHECK(unsigned long)
  puts("ok");
}
