// flags: -fopenacc
// Clauses and directives of OpenACC 2.7 to 3.3, from macros and `_Pragma` too.
#include <openacc.h>
#include <stdio.h>

#if _OPENACC != 202211
#error
#endif

#define PRAGMA(text) _Pragma(#text)
#define ON_HOST(condition) PRAGMA(acc serial self(condition) copyout(place))
#define GANGS num_gangs(2, 3)

#pragma acc routine seq bind(doubled)
int same(int n) { return n; }
#pragma acc routine seq nohost
int doubled(int n) { return 2 * n; }

static void orphan(int *row) {
#pragma acc loop vector(64)
  for (int i = 0; i < 8; i++) row[i] += 1;
}

int main(void)
{
  int place, a[6][8], gangs = 0;
  for (int n = 0; n < 2; n++) {
    ON_HOST(n == 1)
    place = acc_on_device(acc_device_host) ? -1 : same(3);
    if (place != (n ? -1 : 6)) return 1;
  }

#pragma acc parallel GANGS copyout(a)
#pragma acc loop gang(dim: 2)
  for (int j = 0; j < 6; j++)
#pragma acc loop gang(dim: 1) vector
    for (int i = 0; i < 8; i++) a[j][i] = j + i;

#pragma acc parallel loop collapse(force: 2) async(2) \
    device_type(radeon) async(9) vector_length(3) device_type(*) vector_length(64)
  for (int j = 0; j < 6; j++) {
    int factor = j + 1;
#pragma acc cache(readonly: a[j][0:8])
    for (int i = 0; i < 8; i++) a[j][i] *= factor;
  }
  if (gangs == 0)
#pragma acc serial loop seq wait(devnum: 0 : queues: 2)
    for (int i = 0; i < 8; i++) a[1][i]++;
  else
    return 2;
#pragma acc wait(queues: 2) if(!place)

#pragma acc parallel loop gang
  for (int j = 0; j < 6; j++) orphan(a[j]);
  if (a[5][7] != 73 || a[0][0] != 1) return 3;

#pragma acc parallel num_gangs(9) device_type(nvidia) num_gangs(4) reduction(+: gangs)
  gangs++;
  if (gangs != 4) return 4;

#pragma acc set device_type(host)
  if (acc_get_device_type() != acc_device_host) return 5;
#pragma acc set device_type(nvidia) device_num(0) if(gangs)
#pragma acc shutdown device_type(nvidia) device_num(0)
#define FIRST(n) (n - 1)
#pragma acc init device_num(FIRST(1))
  if (acc_get_device_type() != acc_device_nvidia) return 6;
  puts("ok");
}
