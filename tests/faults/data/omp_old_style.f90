! flags: -fopenmp
include 'old_style.inc'
