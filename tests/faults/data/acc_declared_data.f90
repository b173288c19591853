! flags: -fopenacc
include 'declared_data.inc'
