#include "factor.c"
#include "main.c"
#include "scale.c"
