! A result that the device computes reaches a variable that is present, although gfortran assigns it by a temporary.
module m
  implicit none
contains
  function on_device(n) result(r)
    integer, intent(in) :: n
    integer :: r(n), i
    !$acc parallel loop copyout(r)
    !$omp target teams distribute parallel do map(from: r)
    do i = 1, n
      r(i) = i
    end do
  end function
  function on_host(n) result(r)
    integer, intent(in) :: n
    integer :: r(n)
    r = -1
  end function
  subroutine work(n)
    integer :: n
    integer, target :: x(n)
    !$acc enter data create(x)
    !$omp target enter data map(alloc: x)
    x = on_device(n)
    x = on_host(n)
    !$acc exit data copyout(x)
    !$omp target exit data map(from: x)
    if (any(x /= [1, 2, 3, 4])) stop 1
  end subroutine
end module
program main
  use m
  call work(4)
  print '(a)', 'ok'
end program
