// flags: -fopenmp
#include "classes.inc"
