! flags: -fopenmp
include 'function_results.inc'
