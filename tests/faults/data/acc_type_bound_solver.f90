! flags: -fopenacc
include 'type_bound_solver.inc'
