// flags: -fopenmp
double gravity = 9.8;
#pragma omp declare target(gravity)

int main(void) {
  double force[32];
  gravity = 1.6;
#pragma omp target teams distribute parallel for map(from : force)
  for (int i = 0; i < 32; i++) force[i] = i * gravity; // BUG
}
