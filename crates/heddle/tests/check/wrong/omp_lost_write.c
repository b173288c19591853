// flags: -fopenmp
int main(void) {
  int found = 0, scratch, a[100] = {[40] = 1};
  for (int round = 0; round < 2; round++) {
#pragma omp target
    for (int i = 0; i < 100; i++) {
      scratch = a[i];
      if (scratch) found = i; // BUG
    }
  }
  scratch = 0;
  return found + scratch; // BUG
}
