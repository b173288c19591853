! A contained procedure names its host's variables in clauses, beside host threads, blocks and an optional argument.
module m
  implicit none
  type t
    integer :: n
    real, allocatable :: v(:)
  end type
contains
  subroutine outer(n, obj, shaped, sized, maybe, text, count)
    integer, intent(in) :: n
    class(t) :: obj
    real :: shaped(0:, :), sized(n, *), automatic(n, 2), total
    real, optional :: maybe(:)
    character(*) :: text
    integer :: count, i, j
    type(t) :: local
    real, pointer :: p(:)
    allocate(p(n), local%v(n), source=1.)
    call begin
    call compute
    call finish
    if (total /= 3 * n) stop 1
  contains
    subroutine begin
      !$acc enter data create(automatic) copyin(shaped, sized(:, 1:2), obj, obj%v, maybe, p)
      !$omp target enter data map(alloc: automatic) map(to: shaped, sized(:, 1:2), obj, maybe, p)
    end subroutine
    subroutine compute
      !$acc parallel loop collapse(2) present(automatic, shaped, sized)
      !$omp target teams distribute parallel do simd collapse(2) map(sized(:, 1:2))
      do j = 1, 2
        do i = 1, n
          automatic(i, j) = shaped(i - 1, j) + sized(i, j) + local%v(i) + len(text)
          if (present(maybe)) automatic(i, j) = automatic(i, j) + maybe(i)
        end do
      end do
      total = 0
      block
        real :: own(n)
        own = 2
        !$acc parallel loop reduction(+: total, count)
        !$omp target teams distribute parallel do reduction(+: total, count)
        do i = 1, n
          total = total + own(i) + p(i)
          count = count + 1
          obj%v(i) = automatic(i, 2) + twice(i)
        end do
      end block
    end subroutine
    pure real function twice(k)
      !$acc routine seq
      !$omp declare target
      integer, intent(in) :: k
      twice = 2 * shaped(k - 1, 1) + n + local%v(k)
    end function
    subroutine finish
      !$acc update self(obj%v(::2))
      !$omp target update from(obj%v(::2))
      !$acc exit data delete(automatic, shaped, sized(:, 1:2), obj%v, obj, maybe, p)
      !$omp target exit data map(release: automatic, shaped, sized(:, 1:2), obj, maybe, p)
    end subroutine
  end subroutine
end module
program main
  use m
  implicit none
  type(t) :: obj
  real :: a(4, 2), b(4, 2), c(4)
  integer :: count
  a = 1; b = 2; c = 10; count = 0
  allocate(obj%v(4), source=0.)
  call outer(4, obj, a, b, text='abc', count=count)
  if (any(obj%v /= [14, 0, 14, 0]) .or. count /= 4) stop 2
  call outer(4, obj, a, b, c, 'ab', count)
  if (any(obj%v /= [23, 0, 23, 0])) stop 3
  print '(a)', 'ok'
end program
