// flags: -fopenmp
// Shuffles and conversions of GCC's vector types give on the device what they give on the host.
#include <stdio.h>
#include <string.h>

typedef int int4 __attribute__((vector_size(16)));
typedef int int2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16)));
typedef double double4 __attribute__((vector_size(32)));
typedef unsigned char byte16 __attribute__((vector_size(16)));
typedef short short4 __attribute__((vector_size(8)));

typedef struct {
  double4 widened;
  int4 one_source, two_sources, truncated, joined, changed;
  float4 reals, converted;
  byte16 bytes;
  int2 shorter;
  short4 narrowed;
} results;

#pragma omp declare target
static void compute(results *out, int seed) {
  int4 a = {seed, 2, 70000, -4}, b = a * 10, mask = {seed + 4, -1, 9, seed};
  float4 x = {1.5f, -2.5f, seed, 4};
  byte16 bytes, order;
  for (int n = 0; n < 16; n++) bytes[n] = 3 * n, order[n] = 77 * n + seed;
  out->one_source = __builtin_shuffle(a, mask);
  out->two_sources = __builtin_shuffle(a, b, mask);
  out->reals = __builtin_shuffle(x, -x, mask);
  out->bytes = __builtin_shuffle(bytes, bytes + 1, order);
  out->shorter = __builtin_shufflevector(a, b, 7, 0);
  out->joined = __builtin_shufflevector(out->shorter, out->shorter + 1, 3, 0, 1, 2);
  out->truncated = __builtin_convertvector(x, int4);
  out->converted = __builtin_convertvector(a, float4);
  out->widened = __builtin_convertvector(x, double4);
  out->narrowed = __builtin_convertvector(a, short4);
  a = __builtin_shuffle(a, (int4){1, 0, 3, 2});
  a[seed & 3] = 5;
  out->changed = a;
}
#pragma omp end declare target

int main(void) {
  static results device[4], host[4];
#pragma omp target teams distribute parallel for map(device)
  for (int seed = 0; seed < 4; seed++) compute(&device[seed], seed);
  for (int seed = 0; seed < 4; seed++) compute(&host[seed], seed);
  if (memcmp(device, host, sizeof host)) return 1;
  puts("ok");
}
