! flags: -fopenacc -foffload-memory=unified
! Queued regions see each other's results, and the library's arrays and a procedure's temporaries stay valid.
module work
  implicit none
  type state
    integer :: n
    real(8), allocatable :: a(:)
  end type
contains
  subroutine add(a, amount)
    real(8) :: a(:), local(1000)
    integer :: amount, i
    local = amount
    !$acc parallel loop async(1) present(a)
    do i = 1, size(a)
      a(i) = a(i) + local(mod(i, 1000) + 1)
    end do
  end subroutine
end module

program main
  use openacc
  use work
  implicit none
  type(state), allocatable :: s
  real(8), allocatable :: b(:, :)
  real(8) :: total
  integer :: i
  allocate (s)
  s%a = [(real(i, 8), i = 1, 40000)]
  s%n = 1
  !$acc enter data copyin(s)
  !$acc enter data copyin(s%a)
  !$acc serial async(1)
  s%n = size(s%a)
  !$acc end serial
  !$acc parallel async(1)
  !$acc loop
  do i = 1, s%n
    s%a(i) = 1
  end do
  !$acc end parallel
  call add(s%a(::2), 2)
  call add(s%a, 3)
  !$acc update self(s%a) async(1)
  !$acc wait
  if (sum(s%a) /= 200000) stop 1
  b = reshape(s%a, [200, 200])
  total = 0
  !$acc kernels
  total = sum(b)
  !$acc end kernels
  if (total /= 200000 .or. .not. acc_is_present(b)) stop 2
  !$acc exit data delete(s%a)
  !$acc exit data delete(s)
  print '(a)', 'ok'
end program
