! flags: -fopenacc
! A sum that each gang restarts is that gang's own, also if it is an argument, a result or in a common block.
module sums
  implicit none
  integer :: rows(640)
contains
  subroutine check(what)
    character(*), intent(in) :: what
    integer :: i
    if (any(rows /= [(2000 * i + 1, i = 1, 640)])) error stop what
    rows = 0
  end subroutine

  subroutine start(sum)
    !$acc routine seq
    integer, intent(out) :: sum
    sum = 1
  end subroutine

  subroutine of_argument(total)
    integer :: total, i, j
    include 'acc_inner_sums_passed.inc'
  end subroutine

  subroutine of_optional(total)
    integer, optional :: total
    integer :: i, j
    include 'acc_inner_sums_passed.inc'
  end subroutine

  subroutine of_common()
    integer :: other, total, i, j
    common /work/ other, total
    include 'acc_inner_sums_passed.inc'
  end subroutine

  integer function total()
    integer :: i, j
    include 'acc_inner_sums_passed.inc'
    total = 0
  end function
end module

program main
  use sums
  integer :: spare
  call of_argument(spare)
  call of_optional(spare)
  call of_common()
  spare = total()
  print '(a)', 'ok'
end program
