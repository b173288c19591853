! flags: -fopenacc
program main
  real, allocatable :: source(:), field(:)
  integer :: i
  allocate (source(50), field(50))
  source = 1
  !$acc data copyin(source) copyout(field)
  source(20) = 5
  !$acc parallel loop
  do i = 1, 50
    field(i) = 2 * source(i) ! BUG
  end do
  !$acc end data
end program
