// Compiled with PART=1, with PART=2 and without. Each has the template's region, and the first two one of their own.
#include <cstdio>
#include <omp.h>

template <typename T> T doubled(T value) {
#pragma omp target map(tofrom : value)
    value *= omp_is_initial_device() ? 0 : 2;
    return value;
}

template <int> int part();

#ifdef PART
static int own() {
    int value;
#pragma omp target map(from : value)
    value = PART;
    return value;
}

template <> int part<PART>() { return doubled(own()); }
#else
int main() { std::puts(part<1>() == 2 && part<2>() == 4 && doubled(3) == 6 ? "right on the device" : "wrong"); }
#endif
