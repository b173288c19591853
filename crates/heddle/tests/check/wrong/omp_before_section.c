// flags: -fopenmp
int main(void) {
  int a[100] = {0};
#pragma omp target teams distribute parallel for map(a[50 : 50])
  for (int i = 49; i < 100; i++) a[i] = i; // BUG
}
