! flags: -fopenacc
! Sections with gaps and negative strides, assumed sizes, absent arguments, and arrays that are empty or not allocated.
module views
  implicit none
contains
  subroutine add_views(a, b)
    integer :: a(:), b(:), i
    !$acc parallel loop
    do i = 1, size(a)
      a(i) = a(i) + i
      b(i) = b(i) - i
    end do
  end subroutine
  subroutine tail(c, n)
    integer :: n, c(2, *), i
    !$acc data copy(c(:, 3:n))
    !$acc parallel loop
    do i = 3, n
      c(2, i) = i
    end do
    !$acc end data
  end subroutine
  subroutine unbounded(c, n)
    integer :: n, c(*), i
    !$acc parallel loop present(c)
    do i = 1, n
      c(i) = 7
    end do
  end subroutine
  subroutine maybe(a, extra, more, pointed)
    integer :: a(:), i
    integer, optional :: extra(:), more
    integer, allocatable, optional :: pointed(:)
    !$acc data copyin(extra(1:2), more, pointed)
    !$acc parallel loop copy(a)
    do i = 1, size(a)
      if (present(extra)) a(i) = a(i) + extra(2)
      if (present(more)) a(i) = a(i) + more
      if (present(pointed)) a(i) = a(i) + size(pointed)
    end do
    !$acc end data
  end subroutine
end module
program main
  use views
  implicit none
  integer :: a(2, 9), want(2, 9), i, j
  integer, allocatable :: big(:, :, :), mirror(:, :, :), none(:), empty(:)
  a = 0
  call add_views(a(1, :), a(2, 9:1:-1))
  if (any(a(1, :) /= [(i, i = 1, 9)]) .or. any(a(2, :) /= [(-i, i = 9, 1, -1)])) stop 1
  want = a
  want(2, 3:8) = [(i, i = 3, 8)]
  call tail(a, 8)
  if (any(a /= want)) stop 2
  !$acc data copy(a)
  call unbounded(a, 18)
  !$acc end data
  if (any(a /= 7)) stop 3
  allocate(empty(0))
  call maybe(a(1, :))
  call maybe(a(1, :), [1, 2, 3], 10, empty)
  if (any(a(1, :) /= 19) .or. any(a(2, :) /= 7)) stop 4

  allocate(big(0:39, 30, -2:17), source=1)
  mirror = big
  !$acc enter data copyin(big, none, empty)
  !$acc parallel loop present(big, none, empty)
  do j = -2, 17
    big(:, :, j) = j + size(empty)
    if (allocated(none)) big(0, 1, j) = -1
  end do
  !$acc update self(big(5, :, :), big(39:0:-13, 2:3, 4), none, empty)
  do j = -2, 17
    mirror(5, :, j) = j
  end do
  mirror(39:0:-13, 2:3, 4) = 4
  if (any(big /= mirror)) stop 5
  big = 100
  !$acc update device(big(2:4, 30:1:-2, ::3))
  !$acc exit data copyout(big) delete(none, empty)
  do j = -2, 17
    mirror(:, :, j) = j
  end do
  mirror(2:4, 30:1:-2, ::3) = 100
  if (any(big /= mirror)) stop 6
  print '(a)', 'ok'
end program
