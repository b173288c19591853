! flags: -fopenacc
include 'queued_data.inc'
