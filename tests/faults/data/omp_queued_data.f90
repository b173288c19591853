! flags: -fopenmp
include 'queued_data.inc'
