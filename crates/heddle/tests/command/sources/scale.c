#include <omp.h>

#pragma omp declare target
int factor(int i);
#pragma omp end declare target

const char *scale(void) {
    int values[100], on_host = 1, sum = 0;
    for (int i = 0; i < 100; i++)
        values[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(from : on_host)
    for (int i = 0; i < 100; i++) {
        sum += values[i] * factor(i);
        if (i == 0)
            on_host = omp_is_initial_device();
    }
    return sum != 7450 ? "wrong" : on_host ? "right on the host" : "right on the device";
}
