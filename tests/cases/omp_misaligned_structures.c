// flags: -fopenmp
// Neighbouring fields are read and written rightly wherever their array starts.
#include <omp.h>
#include <stdio.h>

#define N 100

struct quad {
  float a, b, c, d;
};

static void reverse_fields(struct quad *to, const struct quad *from) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    float a = from[i].a, b = from[i].b, c = from[i].c, d = from[i].d;
    to[i].a = d, to[i].b = c, to[i].c = b, to[i].d = a;
  }
}

int main(void) {
  static _Alignas(16) float in[4 * N + 4], out[4 * N + 4];
  int on_host = 1;
  for (int i = 0; i < 4 * N + 4; i++) in[i] = i;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();

  for (int to = 0; to < 4; to++)
    for (int from = 0; from < 4; from++) {
#pragma omp target data map(to : in) map(tofrom : out)
      reverse_fields((struct quad *)(out + to), (struct quad *)(in + from));
      for (int i = 0; i < 4 * N; i++)
        if (out[to + i] != from + (i ^ 3)) return 1;
    }
  if (on_host) return 77;
  puts("ok");
}
