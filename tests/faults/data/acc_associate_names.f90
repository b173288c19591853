! flags: -fopenacc
include 'associate_names.inc'
