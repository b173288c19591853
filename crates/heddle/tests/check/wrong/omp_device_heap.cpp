// flags: -fopenmp
int main() {
  int *kept, n = 4;
#pragma omp target map(from : kept) map(n)
  {
    kept = new int[n];
    for (int i = 0; i <= n; i++) kept[i] = i; // BUG
    delete[] kept;
  }
#pragma omp target is_device_ptr(kept) map(from : n)
  n = kept[1]; // BUG
}
