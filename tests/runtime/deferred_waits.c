// flags: -fopenmp -fopenacc
// The host runs ahead of its regions, and nothing that it does can tell.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 64 };

static void add(long *a, long amount) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) a[i] += amount;
}

__attribute__((noinline)) void twice(long *a) {
#pragma acc parallel loop present(a[0 : N])
  for (int i = 0; i < N; i++) a[i] = a[i] * 2 % 1000003;
}

static long a[N];

// libc calls these two, and so must get no work that is still running.
static int compare(const void *x, const void *y) {
  add(a, 1);
  return 0;
}

static void *other_thread(void *unused) {
  add(a, 7);
  return NULL;
}

int main(void) {
  long want = 0;
#pragma omp target data map(a)
  {
    // Repeated runs become graphs, and must leave them where the arguments or the order change.
    for (int step = 0; step < 400; step++) {
      long amount = step == 333 ? 5 : 1;
      add(a, amount), add(a, 2);
      want += amount + 2;
      if (step % 150 == 149) twice(a), want = want * 2 % 1000003;
      if (step % 97 == 96) {
#pragma omp target update from(a)
        if (a[N - 1] != want) exit(1);
      }
    }
    int pair[2];
    qsort(pair, 2, sizeof *pair, compare);
    add(a, 1);
    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    want += 9;
  }
  if (a[1] != want) return 2;
  puts("ok");
}
