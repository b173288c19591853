! flags: -fopenacc
! Data that routines map and directives use, arrays that move or grow, and components that are passed as arguments.
module m
  use openacc
  implicit none
  type field
    real, allocatable :: v(:, :)
    real, pointer :: p(:) => null()
    integer :: n = 4
  end type
  type model
    type(field) :: u, levels(2)
    type(field), pointer :: current => null()
    type(field), allocatable :: tracers(:)
  end type
  type(model), target :: global
contains
  subroutine send(x)
    real :: x(:, :)
    !$acc enter data copyin(x)
  end subroutine
  subroutine sweep(f, by)
    type(field) :: f
    real :: by
    integer :: i
    !$acc parallel loop present(f)
    do i = 1, f%n
      f%v(i, 1) = f%v(i, 1) + by
    end do
  end subroutine
  subroutine grow(f)
    type(field) :: f
    real, allocatable :: bigger(:, :)
    allocate(bigger(8, 1))
    !$acc enter data create(bigger)
    !$acc kernels
    bigger(:4, :) = f%v
    bigger(5:, :) = -1
    !$acc end kernels
    !$acc exit data delete(f%v)
    call move_alloc(bigger, f%v)
    f%n = 8
    !$acc update device(f%n)
  end subroutine
  subroutine by_routine(f, i)
    !$acc routine seq
    type(field) :: f
    integer :: i
    f%v(i, 1) = 2 * f%v(i, 1)
  end subroutine
end module
program main
  use m
  implicit none
  integer :: k, i
  allocate(global%u%v(4, 1), global%levels(1)%v(4, 1), global%levels(2)%v(4, 1), source=1.)
  allocate(global%tracers(3))
  !$acc enter data copyin(global, global%tracers)
  call send(global%u%v)
  call sweep(global%u, 1.)
  call grow(global%u)
  call sweep(global%u, 1.)
  !$acc parallel loop default(present)
  do i = 1, 8
    call by_routine(global%u, i)
  end do
  !$acc update self(global%u%v)
  if (any(global%u%v(:, 1) /= [6, 6, 6, 6, 0, 0, 0, 0])) stop 1
  do k = 1, 2
    call acc_copyin(global%levels(k)%v)
    call acc_attach(global%levels(k)%v)
  end do
  do k = 1, 2
    global%current => global%levels(k)
    !$acc parallel loop present(global%current%v)
    do i = 1, 4
      global%current%v(i, 1) = k
    end do
  end do
  do k = 1, 3
    allocate(global%tracers(k)%v(4, 1), source=0.)
    !$acc enter data copyin(global%tracers(k)%v)
  end do
  !$acc parallel loop collapse(2) present(global)
  do k = 1, 3
    do i = 1, 4
      global%tracers(k)%v(i, 1) = global%levels(1)%v(i, 1) + k * global%levels(2)%v(i, 1)
    end do
  end do
  global%tracers(2)%n = 2
  !$acc update device(global%tracers(2))
  call sweep(global%tracers(2), 10.)
  !$acc update self(global%tracers, global%tracers(2)%v(::2, :))
  if (any(global%tracers(2)%v(:, 1) /= [15, 0, 5, 0])) stop 2
  !$acc update self(global%tracers(:)%n)
  !$acc exit data copyout(global%tracers(3)%v) finalize
  if (any(global%tracers(3)%v /= 7) .or. .not. acc_is_present(global%tracers)) stop 3
  print '(a)', 'ok'
end program
