// flags: -fopenacc
// A declared pointer is attached when its target comes to the device.
#include <stdio.h>

double *table;
#pragma acc declare create(table)

#pragma acc routine seq
double look_up(int i) { return table[i]; }

int main(void) {
  double values[4] = {1, 2, 3, 4}, got;
  table = values;
#pragma acc enter data copyin(table[0 : 4])
#pragma acc serial copyout(got)
  got = look_up(3);
#pragma acc exit data delete(table[0 : 4])
  puts(got == 4 && table == values ? "ok" : "wrong");
}
