! flags: -fopenmp
! `use_device_addr`, `use_device_ptr`, `has_device_addr`, `is_device_ptr` and `present` beside Heddle's own items.
module m
  use iso_c_binding
  implicit none
contains
  subroutine shaped(x)
    real :: x(:)
    integer :: i
    !$omp target teams distribute parallel do has_device_addr(x)
    do i = 1, size(x)
      x(i) = x(i) + 1
    end do
  end subroutine
  subroutine sized(x, n)
    integer :: n, i
    real :: x(n)
    !$omp target teams distribute parallel do is_device_ptr(x)
    do i = 1, n
      x(i) = x(i) + 10
    end do
  end subroutine
end module
program main
  use m
  use omp_lib
  implicit none
  type t
    real, allocatable :: v(:)
  end type
  type(t), target :: s
  real, allocatable, target :: a(:)
  real, target :: b(4), scalar
  real, pointer :: p(:)
  type(c_ptr) :: address
  integer :: i
  allocate(a(4), s%v(4), source=0.)
  b = 0; scalar = 1
  !$omp target data map(a, b, s, scalar) use_device_addr(a, b, scalar)
  call shaped(a); call shaped(b); call sized(a, 4)
  !$omp target has_device_addr(a, b, scalar)
  a(1) = b(1) + scalar
  !$omp end target
  !$omp end target data
  if (any(a /= [2, 11, 11, 11]) .or. any(b /= 1)) stop 1
  !$omp target enter data map(to: s)
  p => s%v
  !$omp target data use_device_ptr(p)
  call sized(p, 4)
  !$omp end target data
  associate(v => s%v)
    !$omp target data use_device_addr(v)
    call shaped(v)
    !$omp end target data
  end associate
  !$omp target update from(present: s%v)
  if (any(s%v /= 11)) stop 2
  !$omp target map(present, alloc: s%v) defaultmap(present: aggregate)
  s%v(1) = 5
  !$omp end target
  !$omp target exit data map(from: s)
  if (s%v(1) /= 5) stop 3
  address = omp_target_alloc(16_c_size_t, omp_get_default_device())
  call c_f_pointer(address, p, [4])
  !$omp target has_device_addr(p)
  p = 3
  !$omp end target
  !$omp target map(from: b) has_device_addr(p)
  b = p
  !$omp end target
  if (any(b /= 3)) stop 4
  print '(a)', 'ok'
end program
