! flags: -fopenacc
include 'old_style.inc'
