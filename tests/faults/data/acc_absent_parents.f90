! flags: -fopenacc
include 'absent_parents.inc'
