// flags: -fopenacc
#include <openacc.h>

int main(void) {
  int *p = acc_malloc(256);
  acc_free(p);
#pragma acc parallel loop deviceptr(p)
  for (int i = 0; i < 64; i++) p[i] = i; // BUG
}
