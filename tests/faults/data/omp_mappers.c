// flags: -fopenmp
// Default, named and nested mappers, for variables, sections and variables that no clause names; `present`; strides.
#include <stdio.h>
#include <stdlib.h>

typedef struct { int n, *data; } vector;
struct pair { vector in, out; };
#pragma omp declare mapper(vector v) map(v, v.data[0:v.n])
#pragma omp declare mapper(flow: struct pair p) map(to: p.in) map(tofrom: p.out)

static vector make(int n) { return (vector){n, calloc(n, sizeof(int))}; }

int main(void)
{
  vector one = make(4), many[3] = {make(1), make(2), make(3)};
#pragma omp target
  one.data[3] = 7;
#pragma omp target teams distribute map(many[1:2])
  for (int i = 1; i < 3; i++)
    many[i].data[i] = many[i].n;
  if (one.data[3] != 7 || many[1].data[1] != 2 || many[2].data[2] != 3)
    return 1;

  struct pair p = {one, make(4)};
#pragma omp target map(mapper(flow), tofrom: p)
  p.out.data[0] = p.in.data[3]++;
  if (p.out.data[0] != 7 || p.in.data[3] != 7)
    return 2;

#pragma omp target enter data map(one)
#pragma omp target map(present, alloc: one)
  for (int i = 0; i < 4; i++)
    one.data[i] = 20 + i;
#pragma omp target update from(present: one.data[0:2:2])
  if (one.data[0] != 20 || one.data[1] != 0 || one.data[2] != 22)
    return 3;
#pragma omp target exit data map(one)
  if (one.data[3] != 23)
    return 4;
  puts("ok");
}
