! flags: -fopenmp
! Objects that the host made select their types and procedures in another part. Build it as 3 objects: -c -DPART=1, 2, 3.
#if !defined(PART) || PART == 1
module shapes
  implicit none
  type, abstract :: shape
    real :: size = 2
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    real function measure(self)
      import
      class(shape), intent(in) :: self
    end function
  end interface
  type, extends(shape) :: square
  contains
    procedure :: area => area_of_square
  end type
contains
  real function area_of_square(self)
    !$omp declare target
    class(square), intent(in) :: self
    area_of_square = self%size**2
  end function

  real function area_on_device(it) result(area)
    class(shape), intent(in) :: it
    !$omp target map(to: it) map(from: area)
    area = it%area()
    !$omp end target
  end function
end module
#endif
#if !defined(PART) || PART == 2
module boxes
  use shapes
  implicit none
  type, extends(square) :: box
    real :: faces = 6
  contains
    procedure :: area => area_of_box
  end type
contains
  real function area_of_box(self)
    !$omp declare target
    class(box), intent(in) :: self
    area_of_box = self%faces * self%square%area()
  end function

  integer function kind_of(it)
    !$omp declare target
    class(*), intent(in) :: it
    select type (it)
    type is (square)
      kind_of = 1
    class is (square)
      kind_of = 2
    type is (integer)
      kind_of = it
    class default
      kind_of = 0
    end select
  end function
end module
#endif
#if !defined(PART) || PART == 3
program main
  use boxes
  implicit none
  class(shape), allocatable :: flat, solid
  procedure(measure), pointer :: action
  integer :: kinds(4)
  real :: areas(2)
  allocate (square :: flat)
  allocate (box :: solid)
  action => doubled
  !$omp target map(to: flat, solid) map(from: kinds, areas) firstprivate(action)
  kinds = [kind_of(flat), kind_of(solid), kind_of(7), kind_of(1.5)]
  areas = [flat%area(), action(solid)]
  !$omp end target
  if (any(kinds /= [1, 2, 7, 0]) .or. any(areas /= [4, 48])) error stop 1
  if (area_on_device(flat) /= 4 .or. area_on_device(solid) /= 24) error stop 2
  print '(a)', 'ok'
contains
  real function doubled(self)
    !$omp declare target
    class(shape), intent(in) :: self
    doubled = 2 * self%area()
  end function
end program
#endif
