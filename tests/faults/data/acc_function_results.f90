! flags: -fopenacc
include 'function_results.inc'
