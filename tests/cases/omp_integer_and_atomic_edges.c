// flags: -fopenmp
// Operations that the GPU lacks give the host's bits: 128-bit arithmetic, conversions, and atomics of every width.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef __int128 wide;
typedef unsigned __int128 uwide;

#define VALUES 20
#define THREADS 96

struct results {
  uwide integers[12];
  double doubles[2];
  float floats[2];
  long bits;
};

static void compute(uwide a, uwide b, struct results *out) {
  wide x = a, y = b;
  int shift = b % 128, overflows = y == -1 && a == (uwide)1 << 127;
  uwide *next = out->integers;
  *next++ = a * b;
  *next++ = b ? a / b : 0;
  *next++ = b ? a % b : 0;
  *next++ = y && !overflows ? x / y : 0;
  *next++ = y && !overflows ? x % y : 0;
  *next++ = a / 1000000007;
  *next++ = a << shift;
  *next++ = a >> shift;
  *next++ = x >> shift;
  *next++ = (wide)((double)(x / 2));
  *next++ = (uwide)((float)(a / 2));
  *next++ = (x < y) + 2 * (a < b);
  out->doubles[0] = x, out->doubles[1] = a;
  out->floats[0] = x, out->floats[1] = a / 2;
  uint64_t low = a | 256;
  out->bits = __builtin_clzl(low) + 100 * __builtin_ctzl(low) + 10000 * __builtin_popcountl(low) + __builtin_bswap16(a);
}

// Neighbours share a word, so an update that spills over shows.
struct counters {
  int8_t bytes[4];
  uint16_t halves[2];
  int64_t longs[3];
  double sum, most;
  float least;
  int32_t own;
};

static void count(struct counters *c, int i) {
  int64_t spread = (int64_t)(i - 40) * 0x123456789;
#pragma omp atomic
  c->bytes[i % 3] += i;
#pragma omp atomic
  c->bytes[3] ^= i * 7;
#pragma omp atomic
  c->halves[i % 2] -= 1000 + i;
#pragma omp atomic
  c->longs[0] ^= spread;
#pragma omp atomic
  c->longs[1] |= (int64_t)1 << (i % 61);
#pragma omp atomic compare
  c->longs[2] = c->longs[2] > spread ? spread : c->longs[2];
#pragma omp atomic
  c->sum += i * 0.25;
#pragma omp atomic compare
  c->most = c->most < i * 1.5 ? i * 1.5 : c->most;
#pragma omp atomic compare
  c->least = c->least > -i * 0.5f ? -i * 0.5f : c->least;
  int private[4] = {1, 2, 3, 4};
#pragma omp atomic
  private[i % 4] += i;
#pragma omp atomic
  c->own += private[i % 3];
}

int main(void) {
  const uwide one = 1;
  uwide values[VALUES] = {0,
                          1,
                          3,
                          -one,
                          -7 * one,
                          1000000007,
                          one << 63,
                          one << 64,
                          one << 127,
                          (one << 127) - 1,
                          (one << 64) - 1,
                          (one << 100) + (one << 47),
                          (one << 100) + (one << 47) + 1,
                          (one << 90) + (one << 66) + 1,
                          -(one << 64)};
  for (int i = 15; i < VALUES; i++) values[i] = (values[i - 1] * 0x9e3779b97f4a7c15u + 12345) >> (i - 15) * 9;
  static struct results got[VALUES][VALUES], want[VALUES][VALUES];
  static struct counters counted, expected;
  int on_host = 1;

#pragma omp target teams distribute parallel for collapse(2) map(to : values) map(tofrom : got, on_host)
  for (int i = 0; i < VALUES; i++)
    for (int j = 0; j < VALUES; j++) {
      compute(values[i], values[j], &got[i][j]);
      if (i + j == 0) on_host = omp_is_initial_device();
    }
#pragma omp target teams distribute parallel for map(tofrom : counted)
  for (int i = 0; i < THREADS; i++) count(&counted, i);

  for (int i = 0; i < VALUES; i++)
    for (int j = 0; j < VALUES; j++) compute(values[i], values[j], &want[i][j]);
  for (int i = 0; i < THREADS; i++) count(&expected, i);
  if (memcmp(got, want, sizeof got)) return 1;
  if (memcmp(&counted, &expected, sizeof counted)) return 2;
  if (on_host) return 77;
  puts("ok");
}
