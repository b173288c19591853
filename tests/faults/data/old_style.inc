! Implicit types and interfaces, saved and equivalenced variables, sequence association, and bounds that change.
subroutine driver(n, a, callback)
  dimension a(n, 0:*), w(4), iw(2)
  equivalence (w(1), first)
  save w
  data iw /1, 2/
  f(x) = 2 * x
  !$acc data copy(a(:, 0:1)) copyout(scalar)
  !$omp target data map(a(:, 0:1)) map(from: scalar)
  call callback(a(1, 1), n)
  m = n
  n = 1
  first = 5
  !$acc parallel loop
  !$omp target teams distribute parallel do map(a(:, 0:1))
  do i = 1, m
    a(i, 0) = f(a(i, 1)) + w(1) + iw(2)
  end do
  !$acc serial present(scalar)
  !$omp target map(scalar)
  scalar = 3
  !$acc end serial
  !$omp end target
  !$acc end data
  !$omp end target data
  n = m
  if (scalar /= 3) stop 1
end
subroutine column(x, n)
  real x(n)
  !$acc kernels present(x)
  !$omp target
  x = x + 1
  !$acc end kernels
  !$omp end target
end
program main
  external column
  real a(3, 3)
  n = 3
  a = 1
  call driver(n, a, column)
  if (any(a(:, 1) /= 11) .or. any(a(:, 2) /= 2) .or. any(a(:, 3) /= 1)) stop 2
  print '(a)', 'ok'
end
