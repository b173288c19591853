// flags: -fopenacc
// Loops that OpenACC allows and GCC does not: over a range, up to `!=`, and irregular ones that run in order.
#include <cstdio>

struct Span {
  int *first, count;
  int *begin() const { return first; }
  int *end() const { return first + count; }
};

int main() {
  int a[64] = {}, weights[3] = {1, 2, 3}, sum = 0, j;
#pragma acc parallel loop
  for (int &x : a) x = 3;
#pragma acc parallel loop collapse(2) reduction(+ : sum)
  for (auto x : a)
    for (int weight : weights) sum += x * weight;
  if (sum != 64 * 3 * 6) return 1;

  Span span{a, 10};
#pragma acc parallel loop copy(span, span.first[0 : 10])
  for (int &x : span) x = 5;
  if (a[9] != 5 || a[10] != 3) return 2;

#pragma acc parallel loop
  for (int i = 63; (i != 31); i--) a[i] = 7;
#pragma acc parallel loop
  for (int i = 0; 32 != i; ++i) a[i] = 0;
  if (a[31] != 0 || a[32] != 7) return 3;

#pragma acc parallel loop gang vector
  for (int i = 0; i < 4; i++) {
#pragma acc loop seq
    for (j = 0; j < 8; j++) {
      if (j > i) break;
      a[i * 8 + j] += 1;
    }
#pragma acc loop seq
    for (int step = 1; step < 8; step *= 2) a[i * 8 + step] += 10;
  }
  for (int i = 0; i < 32; i++)
    if (a[i] != (i % 8 <= i / 8) + 10 * (i % 8 == 1 || i % 8 == 2 || i % 8 == 4)) return 4;
  puts("ok");
}
