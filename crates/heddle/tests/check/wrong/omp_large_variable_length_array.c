// flags: -fopenmp
__attribute__((noinline)) static long sweep(long n, long pick) {
  long scratch[n]; // BUG
  for (long i = 0; i < n; i++) scratch[i] = i * i;
  return scratch[pick];
}

int main(void) {
  long n = 1L << 32, result = 1;
#pragma omp target map(n, result)
  result = sweep(n, result);
}
