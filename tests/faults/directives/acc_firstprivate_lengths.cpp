// flags: -fopenacc
// `firstprivate` of sections and arrays whose lengths are known only at run time.
#include "acc_firstprivate_lengths.inc"
