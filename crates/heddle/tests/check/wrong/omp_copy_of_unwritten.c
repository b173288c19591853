// flags: -fopenmp
int main(void) {
  int from[64] = {1}, to[64];
#pragma omp target teams distribute parallel for map(alloc : from) map(from : to)
  for (int i = 0; i < 64; i++) to[i] = from[i]; // BUG
}
