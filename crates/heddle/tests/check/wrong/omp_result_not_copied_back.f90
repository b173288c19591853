! flags: -fopenmp
program main
  integer :: a(40), i
  a = 0
  !$omp target teams distribute parallel do map(to: a)
  do i = 1, 40
    a(i) = a(i) + i
  end do
  print *, a ! BUG
end program
