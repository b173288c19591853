! flags: -fopenmp
program main
  integer :: a(100)
  a = 0
  !$omp target data map(a) use_device_addr(a)
  call fill(a)
  !$omp end target data
contains
  subroutine fill(b)
    integer :: b(100)
    !$omp target ! BUG
    b = 1
    !$omp end target
  end subroutine
end program
