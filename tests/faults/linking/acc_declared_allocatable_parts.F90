! flags: -fopenacc
! A module's declared variables exist once, whichever part allocates, updates or uses them. Build it as 3 objects: -c -DPART=1, 2, 3.
#if !defined(PART) || PART == 1
module state
  implicit none
  real(8), parameter :: weights(3) = [1, 10, 100]
  real(8), allocatable :: field(:)
  real(8) :: factor = 2
  integer :: steps, counts(4)
  common /tally/ counts
  !$acc declare create(field, steps) copyin(factor)
  !$acc declare create(/tally/)
contains
  subroutine start(n)
    integer, intent(in) :: n
    allocate (field(n))
    field = 1
    steps = 0
    counts = 0
    !$acc update device(field, steps, counts)
  end subroutine

  real(8) function weighed(i)
    !$acc routine seq
    integer, intent(in) :: i
    weighed = factor * field(i) * weights(mod(i, 3) + 1)
  end function
end module
#endif
#if !defined(PART) || PART == 2
subroutine step()
  use state
  implicit none
  integer :: i
  !$acc parallel loop
  do i = 1, size(field)
    field(i) = weighed(i)
  end do
  !$acc serial
  steps = steps + 1
  counts(steps) = steps
  !$acc end serial
end subroutine
#endif
#if !defined(PART) || PART == 3
program main
  use state
  implicit none
  real(8) :: total
  integer :: i
  call start(3)
  call step()
  factor = 1
  !$acc update device(factor)
  call step()
  total = 0
  !$acc parallel loop reduction(+: total)
  do i = 1, 3
    total = total + field(i) + steps + counts(i) * weights(i)
  end do
  !$acc update self(field, steps)
  if (any(field /= [200, 20000, 2]) .or. steps /= 2 .or. total /= 20229) error stop 1
  print '(a)', 'ok'
end program
#endif
