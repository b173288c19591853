// flags: -fopenacc
// Members, elements and sections in `use_device`.
#include <openacc.h>
#include <stdio.h>

struct field {
  double *a, *ab;
};

int main(void) {
  double x[4], y[4], z[4], *rows[2] = {x, z}, *w = y, *got[4];
  struct field f = {x, y}, *p = &f;
#pragma acc data create(x, y, z)
  {
#pragma acc host_data use_device(p->a, rows[1][0 : 4], w[0 : 4])
    {
      got[0] = p -> a + 1, got[1] = p->ab;
      got[2] = rows[1], got[3] = w;
    }
    if (got[0] != acc_deviceptr(x + 1) || got[1] != y || got[2] != acc_deviceptr(z) || got[3] != acc_deviceptr(y)) return 1;
  }
  puts(p->a == x ? "ok" : "changed");
}
