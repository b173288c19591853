! flags: -fopenacc
include 'awkward_items.inc'
