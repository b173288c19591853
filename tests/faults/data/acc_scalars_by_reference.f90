! flags: -fopenacc
include 'scalars_by_reference.inc'
