! flags: -fopenmp
include 'absent_parents.inc'
