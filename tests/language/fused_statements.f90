! flags: -fopenacc
! Neighbouring statements of a kernels region, where fusing them is right, wrong, or right only for some arguments.
program fused_statements
  implicit none
  integer, parameter :: n = 40, m = 9
  integer, target :: device(n, m, 4), host(n, m, 4)
  integer :: rows, shift, on_device, on_host, i

  do rows = n - 3, n - 2
    do shift = 0, 1
      host = reshape([(mod(i * 37, 101), i = 1, size(host))], shape(host))
      device = host
      !$acc data copy(device)
      call chain(.true., device(:, :, 1), device(:, :, 2), device(:, :, 3), device(:, :, 4), rows, shift, on_device)
      !$acc end data
      call chain(.false., host(:, :, 1), host(:, :, 2), host(:, :, 3), host(:, :, 4), rows, shift, on_host)
      if (any(device /= host) .or. on_device /= on_host) error stop 1
    end do
  end do
  print '(a)', 'ok'
contains
  subroutine chain(offloads, a, b, c, d, rows, shift, total)
    logical, intent(in) :: offloads
    integer, intent(inout) :: a(n, m), b(n, m), c(n, m), d(n, m)
    integer, value :: rows, shift
    integer, intent(out) :: total
    integer :: i, j, last
    !$acc kernels if(offloads) copyout(total)
    b = 2 * a
    c = b + a
    total = sum(c)
    ! It needs the whole sum.
    d = c + total
    ! It reads what other iterations wrote.
    a(2:n, :) = d(1:n - 1, :)
    b(1:n - 2, :) = a(1:n - 2, :) + 1
    c(1:rows, :) = b(1 + shift:rows + shift, :)
    do j = 1, m
      do i = 1, n
        last = c(i, j)
        d(i, j) = last - d(i, j)
      end do
    end do
    ! It needs the last iteration's value.
    a = d + last
    !$acc end kernels
  end subroutine
end program
