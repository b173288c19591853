! flags: -fopenmp
! A variable that only the variants of a metadirective use is mapped as its clause says. GCC has those from version 15 on.
program main
  integer :: i, last
  last = 0
  !$omp target map(last)
#if __GNUC__ >= 15
  !$omp metadirective when(device={arch("nvptx")}: nothing) default(parallel do)
#endif
  do i = 1, 4
    if (i == 4) last = i
  end do
  !$omp end target
  if (last /= 4) stop 1
  print '(a)', 'ok'
end program
