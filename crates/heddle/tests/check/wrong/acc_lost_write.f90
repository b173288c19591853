! flags: -fopenacc
program main
  real :: a(100), last
  a = 1
  last = 0
  !$acc parallel
  last = a(100) ! BUG
  !$acc end parallel
  print *, last ! BUG
end program
