! gfortran drops `depend` from combined constructs, and the regions must keep their order all the same.
program combined
  implicit none
  integer :: a(64), i, step
  a = 0
  !$omp parallel num_threads(2)
  !$omp single
  !$omp task depend(out: a) shared(a)
  call sleep(1)
  a = 1
  !$omp end task
  !$omp target teams distribute depend(inout: a)
  do i = 1, 64
    a(i) = 3 * a(i)
  end do
  !$omp end single
  !$omp end parallel
  if (any(a /= 3)) error stop 1

  do step = 1, 5
    !$omp target teams distribute depend(inout: a) nowait
    do i = 1, 64
      a(i) = 2 * a(i) - step
    end do
  end do
  !$omp task depend(in: a) shared(a)
  if (any(a /= 39)) error stop 2
  !$omp end task
end program
