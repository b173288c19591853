! Associate names of scalars, expressions, components, sections and other associate names, in clauses and without.
module m
  implicit none
  type particle
    real :: x, v
  end type
  type state
    integer :: n = 6, count = 0
    real(8) :: dt = 2, fixed(6) = 1
    real(8), allocatable :: q(:, :)
    real(8), pointer :: p(:)
    type(particle), allocatable :: all(:)
  end type
contains
  subroutine work(s, shaped, sized)
    class(state), target :: s
    real(8) :: shaped(:), sized(s%n), total
    integer :: i
    associate(n => s%n, dt => s%dt, q => s%q, row => s%q(2, :), p => s%p, fixed => s%fixed, twice => 2 * s%dt, &
              a => shaped, b => sized, sums => s%fixed + 1)
      !$acc data copy(q) copyin(p, fixed)
      !$omp target data map(q) map(to: p, fixed)
      !$acc parallel loop
      !$omp target teams distribute parallel do
      do i = 1, n
        row(i) = dt * p(i) + twice + fixed(i)
        a(i) = sums(i)
        b(i) = i
      end do
      associate(column => q(:, 3), inner => row)
        !$acc kernels
        !$omp target
        column(1) = inner(n)
        !$acc end kernels
        !$omp end target
      end associate
      total = 0
      !$acc parallel loop reduction(+: total) present(q)
      !$omp target teams distribute parallel do reduction(+: total)
      do i = 1, n
        total = total + q(2, i)
      end do
      !$acc end data
      !$omp end target data
    end associate
    if (total /= 66 .or. s%q(1, 3) /= 11) stop 1
    associate(x => s%all%x, v => s%all(:)%v, one => s%all(2))
      !$acc parallel loop
      !$omp target teams distribute parallel do
      do i = 3, size(x)
        x(i) = x(i) + v(i) * one%v
      end do
    end associate
    if (any(s%all(3:)%x /= 5) .or. s%all(1)%x /= 1) stop 2
    associate(count => s%count)
      !$acc parallel loop reduction(+: count)
      !$omp target map(count)
      do i = 1, 5
        count = count + i
      end do
      !$omp end target
      !$acc serial copy(count)
      !$omp target map(count)
      count = count + 1
      !$acc end serial
      !$omp end target
    end associate
    if (s%count /= 16) stop 3
    !$acc parallel loop
    !$omp target teams distribute parallel do
    do i = 1, 6
      associate(column => s%q(:, i), it => s%all(i))
        column(1) = it%v + i
      end associate
    end do
    if (any(s%q(1, :) /= [3, 4, 5, 6, 7, 8])) stop 4
  end subroutine
end module
program main
  use m
  implicit none
  type(state) :: s
  real(8) :: a(12), b(6)
  allocate(s%q(2, 6), s%p(6), source=3d0)
  allocate(s%all(6), source=particle(1, 2))
  a = 0
  call work(s, a(12:1:-2), b)
  if (any(a(2::2) /= 2) .or. any(a(1::2) /= 0) .or. b(6) /= 6) stop 5
  print '(a)', 'ok'
end program
