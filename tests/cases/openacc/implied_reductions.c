// flags: -fopenacc
// An inner loop without a clause takes part in a reduction around it, and a gang's array outlives a vector loop.
#include <openacc.h>
#include <stdio.h>

int main(void) {
  int sum = 0, most = 0, out[8][64];
#pragma acc parallel loop gang reduction(+ : sum)
  for (int i = 0; i < 50; i++)
#pragma acc loop vector
    for (int j = 0; j < 70; j++) sum += i + j;
  if (sum != 70 * 1225 + 50 * 2415) return 1;

#pragma acc parallel reduction(max : most)
#pragma acc loop
  for (int i = 0; i < 5000; i++)
    if (i % 777 > most) most = i % 777;
  if (most != 776) return 2;

#pragma acc parallel loop gang copyout(out) vector_length(32)
  for (int i = 0; i < 8; i++) {
    int kept[64];
    for (int round = 0; round < 2; round++)
#pragma acc loop vector
      for (int j = 0; j < 64; j++)
        if (round == 0) kept[j] = i + j;
        else out[i][j] = kept[63 - j];
  }
  for (int i = 0; i < 8 * 64; i++)
    if (out[i / 64][i % 64] != i / 64 + 63 - i % 64) return 3;

  if (acc_get_device_type() == acc_device_host) return 77;
  puts("ok");
}
