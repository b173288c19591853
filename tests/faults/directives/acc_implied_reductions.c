// flags: -fopenacc
// Loops that would race on a number which they only update, and one whose gangs may keep their own sums.
#include <math.h>
#include <stdio.h>

int main(void) {
  double a[64][64], sums[64], peaks[64], total = 0, partial = 0, gathered = 0;
  int count = 0;
  for (int n = 0; n < 64 * 64; n++) a[n / 64][n % 64] = n % 64;
#pragma acc parallel loop copy(total)
  for (int j = 0; j < 64; j++) {
    double sum = 0, peak = -1;
#pragma acc loop
    for (int i = 0; i < 64; i++) sum += a[j][i];
#pragma acc loop vector
    for (int i = 0; i < 64; i++) {
      if (i != j) peak = fmax(peak, a[j][i]);
    }
    sums[j] = sum, peaks[j] = peak;
    total = total + sum;
  }
  if (sums[5] != 2016 || peaks[5] != 63 || peaks[63] != 62 || total != 64 * 2016) return 1;

#pragma acc parallel num_gangs(4) copy(gathered, count)
  {
#pragma acc loop gang
    for (int j = 0; j < 64; j++) {
      partial += sums[j];
#pragma acc atomic
      count++;
    }
#pragma acc atomic
    gathered += partial;
  }
  if (gathered != total || partial != 0 || count != 64) return 2;
  puts("ok");
}
