! An object of an extended type manages its own data in type-bound procedures, and regions reach it in every way.
module solvers
  implicit none
  type, abstract :: base
    integer :: n = 0
    real(8), allocatable :: u(:, :)
  contains
    procedure :: scale
  end type
  type grid
    real(8) :: dx = 0.5
    real(8), allocatable :: x(:)
  end type
  type, extends(base) :: heat
    type(grid), pointer :: mesh => null()
    real(8), pointer, contiguous :: old(:) => null(), new(:) => null()
    real(8), allocatable :: gain
  contains
    procedure :: create, step, destroy
  end type
  type box
    class(base), allocatable :: it
  end type
contains
  subroutine create(self, n)
    class(heat), intent(inout) :: self
    integer, intent(in) :: n
    self%n = n
    !$acc enter data copyin(self)
    !$omp target enter data map(to: self)
    allocate(self%u(n, 2), self%old(n), self%new(n), self%mesh, self%gain)
    allocate(self%mesh%x(n), source=2d0)
    self%u = 1; self%old = 3; self%gain = 10
    !$acc enter data copyin(self%u, self%old, self%mesh, self%mesh%x, self%gain) create(self%new)
    !$omp target enter data map(to: self%u, self%old, self%mesh, self%gain) map(alloc: self%new)
  end subroutine
  subroutine step(self)
    class(heat), intent(inout) :: self
    real(8), pointer, contiguous :: swap(:)
    integer :: i
    !$acc parallel loop default(present)
    !$omp target teams distribute parallel do
    do i = 1, self%n
      self%new(i) = self%old(i) + self%mesh%x(i) * self%mesh%dx * self%gain
      self%u(i, 2) = self%new(i)
    end do
    swap => self%old; self%old => self%new; self%new => swap
  end subroutine
  subroutine scale(self, by)
    class(base), intent(inout) :: self
    real(8), intent(in) :: by
    integer :: i
    !$acc parallel loop present(self)
    !$omp target teams distribute parallel do
    do i = 1, size(self%u, 1)
      self%u(i, :) = by * self%u(i, :)
    end do
  end subroutine
  subroutine destroy(self)
    class(heat), intent(inout) :: self
    !$acc exit data copyout(self%u) delete(self%old, self%new, self%mesh%x, self%mesh, self%gain)
    !$acc exit data delete(self)
    !$omp target exit data map(from: self%u) map(delete: self%old, self%new, self%mesh, self%gain)
    !$omp target exit data map(delete: self)
  end subroutine
end module
program main
  use solvers
  implicit none
  type(box) :: all(2)
  integer :: k, i, t
  do k = 1, 2
    allocate(heat :: all(k)%it)
    select type (s => all(k)%it)
    type is (heat)
      call s%create(8 * k)
      do t = 1, 3
        call s%step()
      end do
      !$acc parallel loop
      !$omp target teams distribute parallel do
      do i = 1, s%n
        s%u(i, 1) = s%old(i) + 1
      end do
    end select
    call all(k)%it%scale(2d0)
    select type (s => all(k)%it)
    class is (heat)
      call s%destroy()
    end select
    if (any(all(k)%it%u(:, 2) /= 66)) stop 1
    if (any(all(k)%it%u(:, 1) /= 68)) stop 2
  end do
  print '(a)', 'ok'
end program
