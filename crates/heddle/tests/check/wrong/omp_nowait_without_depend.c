// flags: -fopenmp
int main(void) {
  int a[64], b[64];
#pragma omp target data map(alloc : a) map(from : b)
  {
#pragma omp target teams distribute parallel for nowait
    for (int i = 0; i < 64; i++) a[i] = i;
#pragma omp target teams distribute parallel for nowait
    for (int i = 0; i < 64; i++) b[i] = a[i]++; // BUG
#pragma omp taskwait
  }
}
