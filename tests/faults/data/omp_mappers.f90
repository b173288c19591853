! flags: -fopenmp
! A mapper takes a pointer component along, which deep copy leaves out.
program main
  implicit none
  type vector
    integer :: n
    integer, pointer :: data(:)
  end type
  !$omp declare mapper(vector :: v) map(v, v%data(1:min(v%n, size(v%data))))
  type(vector) :: one, many(2)
  allocate(one%data(4), many(1)%data(2), many(2)%data(3), source=0)
  one%n = 4
  many%n = [2, 3]
  !$omp target map(many)
  one%data(4) = 7
  many(2)%data(3) = 8
  !$omp end target
  if (one%data(4) /= 7 .or. many(2)%data(3) /= 8) stop 1
  print '(a)', 'ok'
end program
