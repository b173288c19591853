! flags: -fopenacc
! An optional scalar that a region changes is each gang's own if it is present, and is left alone if it is absent.
module scratch
  implicit none
  integer, parameter :: n = 640
contains
  subroutine add(x, i)
    !$acc routine seq
    integer, optional, intent(inout) :: x
    integer, value :: i
    if (present(x)) x = x + i
  end subroutine

  subroutine work(t)
    integer, optional :: t
    integer :: rows(n), expected(n), i, j
    expected = [(merge(i, 0, present(t)), i = 1, n)]
    rows = 0
    !$acc parallel loop gang
    do i = 1, n
      if (present(t)) t = i
      if (present(t)) rows(i) = t
    end do
    if (any(rows /= expected)) error stop 'assigned'
    !$acc parallel loop gang firstprivate(t)
    do i = 1, n
      if (present(t)) t = 2 * i
      if (present(t)) rows(i) = t
    end do
    if (any(rows /= 2 * expected)) error stop 'named'
    !$acc parallel num_gangs(n)
    call add(t, 1)
    !$acc loop gang
    do i = 1, n
      if (present(t)) rows(i) = t * i
    end do
    !$acc end parallel
    if (any(rows /= 8 * expected)) error stop 'passed on'
    !$acc serial
    if (present(t)) t = t + 1
    if (present(t)) rows(1) = -t
    !$acc end serial
    if (rows(1) /= -8 * expected(1)) error stop 'serial'
    !$acc parallel loop gang
    do i = 1, n
      if (present(t)) then
        t = 0
        !$acc loop vector reduction(+: t)
        do j = 1, 100
          t = t + i
        end do
        rows(i) = t
      end if
    end do
    if (any(rows /= 100 * expected)) error stop 'reduced'
  end subroutine
end module

program main
  use scratch
  integer :: t = 7
  call work(t)
  if (t /= 7) error stop 'changed'
  call work()
  print '(a)', 'ok'
end program
