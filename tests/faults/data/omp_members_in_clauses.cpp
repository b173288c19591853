// flags: -fopenmp
#include "members_in_clauses.inc"
