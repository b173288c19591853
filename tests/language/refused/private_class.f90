! All threads would write to the argument itself.
! { dg-do compile }
module cells
  type cell
    real :: work(4)
  end type
contains
  subroutine fill(c, totals)
    class(cell) :: c
    real :: totals(100)
    integer :: i
    !$acc parallel loop private(c) ! { dg-error "private copy of the polymorphic argument .c." }
    do i = 1, 100
      c%work = i
      totals(i) = sum(c%work)
    end do
  end subroutine
end module
