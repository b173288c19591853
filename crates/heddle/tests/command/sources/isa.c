#include <stdio.h>

int for_53(void) { return 53; }
int for_80(void) { return 80; }
#pragma omp declare variant(for_53) match(device = {isa("sm_53")})
#pragma omp declare variant(for_80) match(device = {isa("sm_80")})
int isa(void) { return 0; }

int main(void) {
    int chosen;
#pragma omp target map(from : chosen)
    chosen = isa();
    printf("%d\n", chosen);
}
