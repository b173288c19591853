! flags: -fopenacc
! GCC crashes on a loop that has a private allocatable.
program main
  implicit none
  real, allocatable :: work(:)
  real :: sums(20)
  integer :: i, k, pass
  allocate (work(5), source=-1.)
  do pass = 1, 2
    !$acc parallel loop gang private(work) if(pass == 1)
    do i = 1, 20
      !$acc loop vector
      do k = 1, 5
        work(k) = i * pass
      end do
      sums(i) = sum(work)
    end do
    if (any(sums /= [(5 * i * pass, i = 1, 20)]) .or. any(work /= -1)) stop 1
  end do
  print '(a)', 'ok'
end program
