/* Integrates 4 / (1 + x^2) over [0, 1].  heddle gcc -O2 -fopenmp pi.c && ./a.out */

#include <math.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  const int steps = 1000000;
  double sum = 0;
  int on_host = 1;

#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();

#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < steps; i++) {
    double x = (i + 0.5) / steps;
    sum += 4 / (1 + x * x);
  }

  printf("pi is about %.10f, computed on the %s\n", sum / steps, on_host ? "host" : "device");
  return fabs(sum / steps - M_PI) > 1e-9;
}
