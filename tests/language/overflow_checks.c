// flags: -fopenmp
// The overflow checks agree with the host's for operands and results of mixed widths and signs.
#include <stdio.h>
#include <string.h>

typedef __int128 s128;
typedef unsigned __int128 u128;
enum { VALUES = 24, FORMS = 7 * 3 };
typedef struct {
  u128 value[FORMS];
  char overflows[32];
} results;

#define CHECK(check, A, B, R)                                                                                          \
  {                                                                                                                    \
    R result;                                                                                                          \
    out->overflows[n] = check((A)a, (B)b, &result);                                                                    \
    out->value[n++] = result;                                                                                          \
  }
#define FORM(A, B, R)                                                                                                  \
  CHECK(__builtin_add_overflow, A, B, R) CHECK(__builtin_sub_overflow, A, B, R) CHECK(__builtin_mul_overflow, A, B, R)

#pragma omp declare target
// Powers of two at the limbs' edges, one less, and their negatives.
static u128 edge(int n) {
  static const int powers[] = {0, 1, 63, 64, 65, 127};
  u128 size = ((u128)1 << powers[n / 4]) - n % 2;
  return n & 2 ? -size : size;
}

static void compute(results *out, int pair) {
  u128 a = edge(pair / VALUES), b = edge(pair % VALUES);
  int n = 0;
  FORM(s128, s128, s128)
  FORM(u128, u128, u128)
  FORM(s128, u128, s128)
  FORM(u128, s128, u128)
  FORM(s128, u128, int)
  FORM(unsigned long, unsigned long, s128)
  FORM(long, unsigned, u128)
}
#pragma omp end declare target

int main(void) {
  static results device[VALUES * VALUES], host[VALUES * VALUES];
#pragma omp target teams distribute parallel for map(device)
  for (int pair = 0; pair < VALUES * VALUES; pair++) compute(&device[pair], pair);
  for (int pair = 0; pair < VALUES * VALUES; pair++) compute(&host[pair], pair);
  if (memcmp(device, host, sizeof host)) return 1;
  puts("ok");
}
