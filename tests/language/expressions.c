// C's expressions, statements and calling conventions give on the device what they give on the host.
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 160 };
#define NOTE(value) (out[n++] = (double)(value))

struct __attribute__((packed)) fields {
  char tag;
  int low : 3;
  unsigned wide : 29;
  long crossing : 45;
  _Bool flag : 1;
  double unaligned;
};
struct pair {
  int count;
  double parts[3];
};
typedef int four __attribute__((vector_size(16)));

static const struct fields preset = {'p', -2, 123456789, -(1L << 43), 1, 2.5};
static const char *const words[] = {"zero", "one" + 1};
static const int sparse[40] = {[3 ... 9] = 7, [30] = 1};

static struct pair doubled(struct pair p) {
  p.count *= 2;
  p.parts[2] *= 2;
  return p;
}

static double sum(int count, ...) {
  va_list arguments, again;
  va_start(arguments, count);
  va_copy(again, arguments);
  double total = va_arg(again, int);
  (void)va_arg(arguments, int);
  while (count--) total += va_arg(arguments, double);
  total += va_arg(arguments, struct pair).parts[2] + cimag(va_arg(arguments, double complex));
  va_end(again);
  va_end(arguments);
  return total;
}

static int classify(long value) {
  switch (value) {
  case -3 ... 2: return 1;
  case 1000 ... 1L << 40: return 2;
  case 7: value++; // Falls through.
  case 8: return value;
  default: return 0;
  }
}

static void count_exit(int **counter) { ++**counter; }

static int exits(int way) {
  int count = 0;
  for (int i = 0; i < 3; i++) {
    __attribute__((cleanup(count_exit))) int *outer = &count;
    char scratch[way + 1];
    scratch[way] = i;
    {
      __attribute__((cleanup(count_exit))) int *inner = &count;
      if (way == 1) continue;
      if (way == 2) break;
      if (way == 3 && scratch[way]) goto done;
    }
    count += 10;
  }
done:
  return count;
}

static int negate(int x) { return -x; }
static int square(int x) { return x * x; }
static int (*const operations[])(int) = {negate, square};

static int compute(int seed, double *out) {
  int n = 0;
  struct fields f = preset;
  NOTE(f.low), NOTE(f.wide), NOTE(f.crossing), NOTE(f.flag), NOTE(f.unaligned);
  f.low += seed, f.wide -= 1u << 28, f.crossing *= -seed, f.flag = !f.flag, f.unaligned += seed;
  NOTE(f.tag), NOTE(f.low), NOTE(f.wide), NOTE(f.crossing), NOTE(f.flag), NOTE(f.unaligned);
  NOTE(words[seed & 1][1]), NOTE(sparse[seed]), NOTE(sparse[seed + 25]), NOTE(sparse[seed + 30]);

  struct pair p = {seed, {1, 2, 3}}, q = doubled(p);
  p = doubled(doubled(p));
  NOTE(p.count), NOTE(p.parts[2]), NOTE(q.count), NOTE(sum(2, seed, 0.5, 0.25, q, 3 + 4.0 * I));
  union {
    float real;
    unsigned bits;
  } pun = {seed};
  pun.bits ^= 1u << 31;
  NOTE(pun.real);

  for (long value = -4; value < 10; value++) NOTE(classify(value));
  NOTE(classify(1L << 8 * seed)), NOTE(classify(2L << 8 * seed));
  for (int way = 0; way < 4; way++) NOTE(exits(way));
  NOTE(operations[seed & 1](seed)), NOTE(operations[~seed & 1](seed));
  int nested(int x) { return x + seed; }
  NOTE(nested(1));

  unsigned u = 0x80000001u * seed;
  NOTE(u << seed | u >> (32 - seed)), NOTE(u / 7), NOTE(-seed / 2), NOTE(-seed % 3), NOTE((signed char)(u + 200));
  NOTE(__builtin_ffs(8 * seed)), NOTE(__builtin_clrsb(-seed)), NOTE(__builtin_parityl(u)), NOTE(__builtin_bswap32(u));
  int narrow;
  unsigned long wide;
  NOTE(__builtin_add_overflow(u, -seed, &narrow)), NOTE(narrow), NOTE(__builtin_sub_overflow(1, seed, &wide));
  NOTE(__builtin_mul_overflow(-1ul, seed, &wide)), NOTE(wide % 1000), NOTE(__builtin_mul_overflow(seed, 9, &narrow));

  double zero = seed - 5, nan = zero / zero, infinite = 1 / zero;
  NOTE(nan < 1), NOTE(!(nan >= 1)), NOTE(islessgreater(nan, 1)), NOTE(isunordered(nan, 1)), NOTE(isgreater(seed, zero));
  NOTE(!!isnan(nan)), NOTE(isinf(-infinite)), NOTE(!!signbit(-zero)), NOTE(isnormal(zero)), NOTE(fpclassify(infinite));
  NOTE((long)floor(-0.5 * seed)), NOTE(lround(0.5 * seed)), NOTE(fmax(nan, seed)), NOTE(__builtin_powi(seed, seed));

  double complex z = seed + 3.0 * I, w = CMPLX(2, -zero - 2);
  NOTE(creal(z * w)), NOTE(cimag(z * w)), NOTE(creal(z / w)), NOTE(cimag(conj(z) - w)), NOTE(z == w), NOTE(z != w);
  NOTE(!!isinf(creal(CMPLX(infinite, nan) * z)));
  __imag__ z = __real__ z;
  _Complex int k = z;
  k = k * k / (1 + 2i);
  NOTE(__real__ k), NOTE(__imag__ k);

  four a = {1, seed, 3, -4}, b = a * a + 2, mask = a < b - 9;
  for (int i = 0; i < 4; i++) NOTE(b[i] >> 1), NOTE(mask[i]);

  short shared = seed, expected = 0;
  NOTE(__atomic_fetch_nand(&shared, 6, __ATOMIC_RELAXED)), NOTE(__sync_sub_and_fetch(&shared, 2));
  NOTE(__atomic_compare_exchange_n(&shared, &expected, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)), NOTE(expected);
  NOTE(__sync_bool_compare_and_swap(&shared, expected, 9)), NOTE(shared);
  return n;
}

int main(void) {
  double got[MOST], want[MOST];
  int seed = 5, count = compute(seed, want), wrong = 0;
#pragma omp target map(from : got)
  compute(seed, got);
  for (int i = 0; i < count; i++)
    if (got[i] != want[i]) wrong = printf("value %d is %g, not %g\n", i, got[i], want[i]);
  return wrong != 0;
}
