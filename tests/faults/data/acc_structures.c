// flags: -fopenacc
#include "structures.inc"
