! flags: -fopenmp
include 'scalars_by_reference.inc'
