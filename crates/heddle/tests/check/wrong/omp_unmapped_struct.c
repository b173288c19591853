// flags: -fopenmp
struct settings {
  int rounds, step;
};

int main(void) {
  struct settings chosen = {1, 2}, *settings = &chosen;
  int a[64];
#pragma omp target teams distribute parallel for map(from : a)
  for (int i = 0; i < 64; i++) {
    a[i] = i * settings->step; // BUG
  }
}
