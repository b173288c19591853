! flags: -fopenacc
include 'private_data.inc'
