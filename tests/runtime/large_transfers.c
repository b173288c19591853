// A copy large enough to be shared among threads, from an odd address and of an odd size.
#include <assert.h>
#include <stdlib.h>

int main(void) {
  int n = (21 << 20) + 4099;
  unsigned char *bytes = (unsigned char *)malloc(n + 2) + 1;
  bytes[-1] = bytes[n] = 77;
  for (int i = 0; i < n; i++) bytes[i] = i % 251;
#pragma omp target data map(to : bytes[ : n])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i += 4093) bytes[i] += 1;
    for (int i = 0; i < n; i++) bytes[i] = 255;
#pragma omp target update from(bytes[ : n])
  }
  for (int i = 0; i < n; i++) assert(bytes[i] == i % 251 + (i % 4093 == 0));
  assert(bytes[-1] == 77 && bytes[n] == 77);
}
