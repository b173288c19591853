! flags: -fopenacc
program main
  integer :: a(100), i
  !$acc data create(a)
  !$acc parallel loop async(1)
  do i = 1, 100
    a(i) = i
  end do
  !$acc update self(a) ! BUG
  !$acc wait
  !$acc end data
end program
