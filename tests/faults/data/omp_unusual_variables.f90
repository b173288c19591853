! flags: -fopenmp
include 'unusual_variables.inc'
