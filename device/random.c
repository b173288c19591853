// rand and random_number. All threads draw from one sequence, SplitMix64, whose state is a counter.
#include "fortran.h"

#define STEP 0x9e3779b97f4a7c15

static u64 state = 1;

static u64 mix(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static u64 draw(void) { return mix(__atomic_add_fetch(&state, STEP, __ATOMIC_RELAXED)); }

void srand(unsigned seed) { __atomic_store_n(&state, seed, __ATOMIC_RELAXED); }

int rand(void) { return draw() >> 33; }

int rand_r(unsigned *seed) { return mix(*seed += STEP >> 32) >> 33; }

void _gfortran_random_r4(float *harvest) { *harvest = (draw() >> 40) * 0x1p-24f; }

void _gfortran_random_r8(double *harvest) { *harvest = (draw() >> 11) * 0x1p-53; }

void _gfortran_arandom_r4(const struct array *harvest) {
  for (long n = 0, size = _gfortran_size0(harvest); n < size; n++)
    _gfortran_random_r4((float *)__heddle_element(harvest, n));
}

void _gfortran_arandom_r8(const struct array *harvest) {
  for (long n = 0, size = _gfortran_size0(harvest); n < size; n++)
    _gfortran_random_r8((double *)__heddle_element(harvest, n));
}
