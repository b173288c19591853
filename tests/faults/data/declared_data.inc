! Declared variables of modules and procedures: scalars, fixed arrays, allocatables, derived types and saved variables.
module m
  implicit none
  type t
    integer :: n = 0
    real(8), allocatable :: v(:)
  end type
  real(8), allocatable :: a(:, :)
  real(8), pointer :: view(:) => null()
  type(t) :: one
  type(t), allocatable :: many(:)
  integer :: counter = 5, table(4) = [1, 2, 3, 4]
  !$acc declare create(a, one, many, view) copyin(counter, table)
  !$omp declare target(a, one, many, view, counter, table)
contains
  real(8) function lookup(i)
    !$acc routine seq
    !$omp declare target
    integer, intent(in) :: i
    lookup = a(i, 0) + table(i) + one%v(i) + many(2)%v(i) + view(i) + lbound(a, 2)
  end function
  integer function calls()
    integer, save :: count = 0
    !$acc declare copyin(count)
    !$omp declare target(count)
    integer :: seen
    !$acc serial copyout(seen)
    !$omp target map(from: seen)
    count = count + 1
    seen = count
    !$acc end serial
    !$omp end target
    calls = seen
  end function
end module
program main
  use m
  implicit none
  real(8) :: out(4)
  integer :: i, round
  do round = 1, 2
    allocate(a(4 * round, 0:1), many(2), one%v(4), view(4))
    allocate(many(2)%v(4))
    a = round; one%v = 10; many(2)%v = 100; view = 1000
    !$acc update device(a)
    !$acc enter data copyin(one%v, many(2)%v, view)
    !$omp target update to(a)
    !$omp target enter data map(to: one%v, many(2)%v, view)
    !$acc parallel loop
    !$omp target teams distribute parallel do
    do i = 1, 4
      out(i) = lookup(i)
      a(i, 1) = -i
      !$acc atomic
      !$omp atomic
      counter = counter + 1
    end do
    if (any(out /= 1110 + round + table)) stop 1
    if (any(a /= round)) stop 2
    !$acc update self(a(2:3, 1), counter)
    !$omp target update from(a(2:3, 1), counter)
    if (any(a(:4, 1) /= [round, -2, -3, round]) .or. counter /= 5 + 4 * round) stop 3
    !$acc exit data delete(one%v, many(2)%v, view)
    !$omp target exit data map(delete: one%v, many(2)%v, view)
    deallocate(a, many, one%v, view)
    if (calls() /= round) stop 4
  end do
  print '(a)', 'ok'
end program
