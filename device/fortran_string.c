#define CHARACTER u8
#define NAME(name) _gfortran_##name
#include "fortran_string.h"
