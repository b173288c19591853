! flags: -fopenmp
include 'associate_names.inc'
