! Type-bound procedures and `select type` work on objects that the device makes.
module shapes
  implicit none
  type, abstract :: shape
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    integer function measure(it)
      import
      class(shape) :: it
    end function
  end interface
  type, extends(shape) :: square
    integer :: side
  contains
    procedure :: area => square_area
  end type
contains
  integer function square_area(it)
    class(square) :: it
    !$omp declare target
    square_area = it%side**2
  end function

  integer function area_and_side(side)
    integer :: side
    class(shape), allocatable :: it
    !$omp declare target
    allocate (it, source=square(side))
    area_and_side = it%area()
    select type (it)
    type is (square)
      area_and_side = area_and_side + it%side
    end select
  end function
end module

program polymorphism
  use shapes
  integer :: got
  !$omp target map(from: got)
  got = area_and_side(3)
  !$omp end target
  if (got /= 12) stop 1
end program
