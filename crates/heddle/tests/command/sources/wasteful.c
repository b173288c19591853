int table[4096], results[4096];

int main(void) {
  for (int round = 0; round < 5; round++) {
#pragma omp target teams distribute parallel for map(tofrom : table) map(from : results)
    for (int i = 0; i < 4096; i++) results[i] = table[i] + round + 1;
  }
  return results[0] != 5;
}
