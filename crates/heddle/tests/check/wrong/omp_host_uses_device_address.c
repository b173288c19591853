// flags: -fopenmp
int main(void) {
  int a[100] = {0};
#pragma omp target data map(a) use_device_addr(a)
  a[3] = 1; // BUG
}
