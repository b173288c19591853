// flags: -fopenacc
// C++ hands its data clauses to the plugin by another way than C.
#include "acc_bare_pointers.c"
