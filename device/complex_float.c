#define REAL float
#define NAME(name) name##f
#include "complex_math.h"
