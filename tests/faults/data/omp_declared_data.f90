! flags: -fopenmp
include 'declared_data.inc'
