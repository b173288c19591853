! flags: -fopenmp
include 'private_data.inc'
