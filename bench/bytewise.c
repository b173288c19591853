/* Whole objects that are zeroed or copied.
   `zeroed_array`: a private array with `= {0}`; `zeroed_by_loop` is the control.
   `packed_copy`: a packed structure of four ints is copied; `plain_copy`, without the attribute, is the control.
   The CUDA version copies an aligned type. */
#include "bench.h"

#define SUITS 48
typedef struct __attribute__((packed)) { int id, from, to, seats; } packed_ticket;
typedef struct { int id, from, to, seats; } plain_ticket;

/* Deals six cards, and scores how many of them share a suit with an earlier one. */
#define DEAL(seen, i, score) \
  for (unsigned c = 0, x = i; c < 6; c++) \
    x = x * 1664525 + 1013904223, score += seen[(x >> 16) % SUITS]++

static void zeroed_array(int n, int *pairs)
{
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    int seen[SUITS] = {0}, score = 0;
    DEAL(seen, i, score);
    pairs[i] = score;
  }
}

static void zeroed_by_loop(int n, int *pairs)
{
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    int seen[SUITS], score = 0;
    for (int s = 0; s < SUITS; s++)
      seen[s] = 0;
    DEAL(seen, i, score);
    pairs[i] = score;
  }
}

#define REVERSE(name, ticket) \
  static void name(int n, const int *in_words, int *out_words) \
  { \
    const ticket *in = (const ticket *)in_words; \
    ticket *out = (ticket *)out_words; \
    _Pragma("omp target teams distribute parallel for") \
    for (int i = 0; i < n; i++) \
      out[i] = in[n - 1 - i]; \
  }
REVERSE(packed_copy, packed_ticket)
REVERSE(plain_copy, plain_ticket)

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int n = bench_small ? 500 : 1 << 23, every = bench_small ? 1 : 101;
  int *in = bench_alloc(4 * n * sizeof *in), *out = bench_alloc(4 * n * sizeof *out);
  for (int i = 0; i < 4 * n; i++)
    in[i] = i;
  for (int k = 0; k < 2; k++) {
    const char *name = k ? "zeroed_by_loop" : "zeroed_array";
    bench_timer t = {0};
    memset(out, -1, n * sizeof *out);
#pragma omp target data map(tofrom: out[0:n])
    while (bench_next(&t))
      (k ? zeroed_by_loop : zeroed_array)(n, out);
    for (int i = 0; i < n; i += every) {
      int seen[SUITS] = {0}, score = 0;
      DEAL(seen, i, score);
      bench_check(name, out[i], score, 0);
    }
    bench_report(name, &t, 1);
  }
  for (int k = 0; k < 2; k++) {
    const char *name = k ? "plain_copy" : "packed_copy";
    bench_timer t = {0};
    memset(out, -1, 4 * n * sizeof *out);
#pragma omp target data map(to: in[0:4 * n]) map(tofrom: out[0:4 * n])
    while (bench_next(&t))
      (k ? plain_copy : packed_copy)(n, in, out);
    for (int i = 0; i < 4 * n; i += every)
      bench_check(name, out[i], 4 * (n - 1 - i / 4) + i % 4, 0);
    bench_report(name, &t, 1);
  }
  return 0;
}
