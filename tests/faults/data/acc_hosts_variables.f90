! flags: -fopenacc
include 'hosts_variables.inc'
