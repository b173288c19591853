// Enough regions for several of LLVM's parts, which must agree on the variables and may each copy the function.
#include <math.h>
#include <omp.h>
#include <stdio.h>

#pragma omp declare target
static const int primes[] = {2, 3, 5, 7};
static const int *const last_prime = &primes[3];

__attribute__((noinline)) static int next_ticket(void) {
    static int tickets;
    return ++tickets;
}
#pragma omp end declare target

#define REGION(k)                                                                                                      \
    _Pragma("omp target teams distribute parallel for reduction(+ : sum, wave) map(from : ticket, table)")             \
    for (int i = 0; i < n; i++) {                                                                                      \
        sum += primes[i % 4], wave += sin(i + k);                                                                      \
        if (i == 0) ticket = next_ticket(), table = (long)(last_prime - 3);                                            \
    }                                                                                                                  \
    is_right &= ticket == k && sum == 17 * k && (k == 1 || table == earlier_table), earlier_table = table;

int main(int count, char **words) {
    int n = 3 + count, sum = 0, ticket, is_right = 1;
    long table, earlier_table = 0;
    double wave = 0, expected = 0;
    REGION(1)
    REGION(2)
#line 500 "elsewhere.c"
    REGION(3)
    REGION(4)
    for (int i = 0; i < 16; i++) expected += sin(i % 4 + i / 4 + 1);
    puts(is_right && fabs(wave - expected) < 1e-12 && omp_get_num_devices() ? "right on the device" : "wrong");
}
