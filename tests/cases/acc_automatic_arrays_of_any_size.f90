! flags: -fopenacc
! A thread's automatic arrays and temporaries are its own, whether they are short or long, and results outlive the call.
module columns
  implicit none
contains
  function reversed(x) result(y)
    !$acc routine seq
    integer, intent(in) :: x(:)
    integer, allocatable :: y(:)
    y = x(size(x):1:-1)
  end function

  integer function folded(n, seed)
    !$acc routine seq
    integer, value :: n, seed
    integer :: first(n), second(n), k
    first = [(seed + k, k = 1, n)]
    second = reversed(first)
    first = first(n:1:-1)
    folded = sum(first - second) + second(1)
  end function
end module

program automatic_arrays_of_any_size
  use columns
  implicit none
  integer :: i, got(70)
  !$acc parallel loop copyout(got)
  do i = 1, 70
    got(i) = folded(1 + i * i / 4, i)
  end do
  if (any(got /= [(1 + i * i / 4 + i, i = 1, 70)])) error stop 1
  print '(a)', 'ok'
end program
