// flags: -fopenacc
int main(void) {
  int out[8][64];
#pragma acc parallel loop gang copyout(out)
  for (int row = 0; row < 8; row++) {
    int pair[2];
#pragma acc loop vector
    for (int i = 0; i < 64; i++) {
      pair[i % 2] = i + row; // BUG
      out[row][i] = pair[row % 2 * (i % 2)];
    }
  }
}
