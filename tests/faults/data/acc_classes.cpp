// flags: -fopenacc
#include "classes.inc"
