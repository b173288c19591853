! flags: -fopenmp
include 'hosts_variables.inc'
