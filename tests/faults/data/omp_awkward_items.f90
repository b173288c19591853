! flags: -fopenmp
include 'awkward_items.inc'
