#define REAL double
#define NAME(name) name
#include "complex_math.h"
