// flags: -fopenmp
// Copies, moves and fills of every alignment, in a thread's, a team's and the device's memory.
#include <stdio.h>
#include <string.h>

enum { BYTES = 1200, CASES = 160 };
typedef struct __attribute__((packed)) {
  int fields[5];
} packed;
typedef struct {
  double fields[37];
} middling;
typedef struct {
  short fields[451];
} large;

#pragma omp declare target
static unsigned shuffle(unsigned char *bytes, int n) {
  for (int at = 0; at < BYTES; at++) bytes[at] = at * 7 + n;
  int to = n % 9, from = n / 9 % 9, length = n * 5 % 67;
  memmove(bytes + to, bytes + from, length);
  memmove(bytes + 4 * from, bytes + 4 * to, 200);
  memmove(bytes + to, bytes + from, 13);
  memcpy(bytes + 300 + to, bytes + from, length);
  memset(bytes + 400 + from, n, length);
  *(packed *)(bytes + 500 + to) = *(packed *)(bytes + from);
  middling some = {0};
  large many = {0};
  memcpy(&some, bytes + 8, length);
  many.fields[n] = n;
  memmove(&many, many.fields + to, 700);
  memcpy(bytes + 600, &some, sizeof some);
  unsigned sum = 0;
  for (int at = 0; at < BYTES; at++) sum = sum * 31 + bytes[at] + many.fields[at % 451];
  return sum;
}
#pragma omp end declare target

int main(void) {
  static unsigned char common[CASES][BYTES];
  static packed tickets[CASES + 1], reversed[CASES];
  unsigned results[3][CASES];
#pragma omp target teams distribute parallel for map(results)
  for (int n = 0; n < CASES; n++) {
    unsigned char own[BYTES];
    results[0][n] = shuffle(own, n);
    results[1][n] = shuffle(common[n], n);
  }
#pragma omp target teams distribute map(results)
  for (int n = 0; n < CASES; n += 8) {
    unsigned char of_team[8][BYTES];
#pragma omp parallel for
    for (int m = 0; m < 8; m++) results[2][n + m] = shuffle(of_team[m], n + m);
  }
  for (int n = 0; n < CASES; n++) {
    unsigned want = shuffle(common[0], n);
    if (results[0][n] != want || results[1][n] != want || results[2][n] != want) return 1;
  }

  int wrong = 0;
  for (int shift = 0; shift < 5; shift++) {
    for (size_t at = 0; at < sizeof tickets; at++) ((unsigned char *)tickets)[at] = at + shift;
#pragma omp target data map(to : tickets)
    {
      packed *start = (packed *)((char *)tickets + shift);
#pragma omp target teams distribute parallel for map(from : reversed)
      for (int n = 0; n < CASES; n++) reversed[n] = start[CASES - 1 - n];
      for (int n = 0; n < CASES; n++)
        if (memcmp(&reversed[n], &start[CASES - 1 - n], sizeof(packed))) wrong++;
    }
  }
  if (wrong) return 2;
  puts("ok");
}
