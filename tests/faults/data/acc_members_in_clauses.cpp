// flags: -fopenacc
#include "members_in_clauses.inc"
