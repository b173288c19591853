! flags: -fopenacc
! Contained procedures that hold regions, or that regions call, use their host's arguments and arrays of every kind.
module work
  implicit none
contains
  subroutine outer(n, dummy, shaped, total)
    integer :: n, dummy(n), shaped(:), total, automatic(n), fixed(4), scale
    integer, allocatable :: heap(:)
    integer, pointer :: one
    allocate(heap(n), one)
    scale = 2
    one = 1
    fixed = [1, 2, 3, 4]
    !$acc data create(automatic, heap) copyin(fixed)
    call produce
    call consume
    !$acc end data
  contains
    subroutine produce
      integer :: i
      !$acc kernels
      do i = 1, n
        automatic(i) = dummy(i) * scale
        heap(i) = shaped(i) + one
      end do
      !$acc end kernels
    end subroutine
    subroutine consume
      integer :: i
      !$acc parallel loop reduction(+: total)
      do i = 1, n
        total = total + term(i)
        call record(i)
      end do
    end subroutine
    integer function term(i)
      !$acc routine seq
      integer :: i
      term = automatic(i) + heap(i) + weight()
    end function
    integer function weight()
      !$acc routine seq
      weight = fixed(scale) * one
    end function
    subroutine record(i)
      !$acc routine seq
      integer :: i
      shaped(i) = term(i)
    end subroutine
  end subroutine
end module
program main
  use work
  implicit none
  integer :: a(2, 6), i, total
  a = 0
  a(2, :) = 10
  total = 100
  call outer(6, [(i, i = 1, 6)], a(2, :), total)
  if (total /= 100 + 42 + 6 * 13 .or. any(a(2, :) /= [(2 * i + 13, i = 1, 6)]) .or. any(a(1, :) /= 0)) stop 1
  print '(a)', 'ok'
end program
