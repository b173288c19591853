! flags: -fopenacc
include 'unusual_variables.inc'
