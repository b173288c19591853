// flags: -fopenmp
#include "structures.inc"
