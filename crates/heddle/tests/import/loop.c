// The `loop` construct promises independence, which `simd` does not.
// imports:  concurrent
int a[100][100];

int main(void) {
#pragma omp target teams loop
  for (int i = 0; i < 100; i++)
#pragma omp loop bind(thread)
    for (int j = 0; j < 100; j++) a[i][j] = j;
}
