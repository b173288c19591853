// flags: -fopenmp
// 16-bit reals round on the device as they do on the host.
#include <stdio.h>
#include <string.h>

enum { COUNT = 600, FORMS = 14 };

static unsigned long scramble(unsigned long n) { return (n + 1) * 0x9e3779b97f4a7c15 ^ (n * 0xbf58476d1ce4e5b9 >> 29); }

// `tie` lies just beside the middle of two neighbours, where rounding twice goes wrong.
#define TEST(half, digits)                                                                                             \
  static void compute##half(half *out, int n) {                                                                        \
    unsigned long noise = scramble(n);                                                                                 \
    half a = (int)(noise % 4001) - 2000, b = (noise >> 20 & 1023) / 64.0 + 0.01;                                       \
    double tie = 1 + (2 * (n % 7) + 1.0) / (1 << digits) + (n % 3 - 1) * 0x1p-40;                                      \
    long whole_tie = (1l << 60) + ((2l * (n % 7) + 1) << (60 - digits)) + n % 3 - 1;                                   \
    half values[FORMS] = {a + b,  a - b,     a * b,      a / b,      -a,           a < b ? a : b, (half)tie,           \
                          (int)b, whole_tie, -whole_tie, (int)noise, (float)a * 3, a == b,        b * 1e-7};           \
    memcpy(out, values, sizeof values);                                                                                \
  }                                                                                                                    \
                                                                                                                       \
  static int agrees##half(void) {                                                                                      \
    static half device[COUNT][FORMS], host[COUNT][FORMS];                                                              \
    half counts[3] = {0}, sum = 0;                                                                                     \
    _Pragma("omp target teams distribute parallel for map(device, counts) reduction(+: sum)") for (int n = 0;          \
                                                                                                   n < COUNT; n++) {   \
      compute##half(device[n], n);                                                                                     \
      sum += n % 4 == 0;                                                                                               \
      _Pragma("omp atomic") counts[n % 3] += 1;                                                                        \
    }                                                                                                                  \
    for (int n = 0; n < COUNT; n++) compute##half(host[n], n);                                                         \
    return !memcmp(device, host, sizeof host) && counts[0] == COUNT / 3 && counts[2] == COUNT / 3 && sum == COUNT / 4; \
  }

TEST(_Float16, 11)
#if __GNUC__ >= 13
TEST(__bf16, 8)
#else
#define agrees__bf16() 1
#endif

int main(void) {
  if (!agrees_Float16() || !agrees__bf16()) return 1;
  puts("ok");
}
