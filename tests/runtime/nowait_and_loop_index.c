// A `simd` loop's index is copied back. That must not happen once its function has returned.
#include <assert.h>

int a[64];

__attribute__((noinline)) static void start(void) {
  int i;
#pragma omp target teams distribute parallel for simd nowait
  for (i = 0; i < 64; i++) a[i] = i;
}

__attribute__((noinline)) static void wait_in_the_same_place(void) {
  volatile int frame[256] = {0};
#pragma omp taskwait
  for (int i = 0; i < 256; i++) assert(frame[i] == 0);
}

int main(void) {
  start();
  wait_in_the_same_place();
  assert(a[63] == 63);
}
