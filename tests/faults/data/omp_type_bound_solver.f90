! flags: -fopenmp
include 'type_bound_solver.inc'
