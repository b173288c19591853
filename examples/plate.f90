! Relaxes the temperature of a plate that has one hot edge. docs/tutorial.md takes it to the GPU.
program plate
  implicit none
  integer, parameter :: n = 64
  real(8) :: old(0:n+1, 0:n+1), new(n, n), change
  integer :: i, j, sweep

  old = 0
  old(0, :) = 100

  do sweep = 1, 20
    change = 0
    do j = 1, n
      do i = 1, n
        new(i, j) = (old(i-1, j) + old(i+1, j) + old(i, j-1) + old(i, j+1)) / 4
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
    old(1:n, 1:n) = new
    if (mod(sweep, 10) == 0) print '(i3, 2f9.4)', sweep, old(1, n/2), change
  end do
end program
