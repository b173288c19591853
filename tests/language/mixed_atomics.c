// flags: -fopenmp
// Atomic updates whose operand has another sign or width than their target.
#include <stdio.h>

int main(void) {
  int sum = -5, bits = 0, quotient = -1000000, captured = 0, seen = 0;
  unsigned difference = 7;
  short small = 0;
  long wide = -1;
  _Bool flag = 0;
#pragma omp target teams distribute parallel for map(sum, bits, quotient, captured, difference, small, wide, flag)    \
    reduction(+ : seen)
  for (unsigned n = 0; n < 100; n++) {
    long far = (1l << 40) + n;
    int before;
#pragma omp atomic
    sum += n;
#pragma omp atomic
    difference -= far;
#pragma omp atomic
    bits |= 1ul << n % 40;
#pragma omp atomic
    small += n * 100;
#pragma omp atomic
    wide += n;
#pragma omp atomic
    flag += n + 1;
#pragma omp atomic
    quotient /= n == 9 ? 2u : 1u;
#pragma omp atomic capture
    before = captured += 2u;
    seen += before;
  }
  if (sum != 4945 || difference != 7u - 4950 || bits != -1 || small != (short)495000 || wide != 4949) return 1;
  if (quotient != (int)(-1000000 / 2u) || seen != 10100 || flag != 1) return 2;
  puts("ok");
}
