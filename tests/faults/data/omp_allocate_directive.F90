! flags: -fopenmp
! Variables under `omp allocate` are mapped like any others. GCC has the directive from version 14 on.
subroutine work(n)
  implicit none
  integer :: n, i, a(8), b(n), scalar
#if __GNUC__ >= 14
  !$omp allocate(a, b, scalar) align(64)
#endif
  a = 1; b = 2; scalar = 3
  !$omp target teams distribute parallel do map(a)
  do i = 1, n
    a(i) = a(i) + scalar
    b(i) = b(i) + i
  end do
  !$omp target map(scalar) map(to: b(2:3))
  scalar = b(3)
  !$omp end target
  if (any(a /= 4) .or. b(8) /= 10 .or. scalar /= 5) stop 1
end subroutine
call work(8)
print '(a)', 'ok'
end
