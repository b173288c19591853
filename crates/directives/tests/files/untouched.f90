! Host OpenMP and the base language stay as they are, mistakes included.
program main
  character(9) :: text = '!$acc no&
    &ne'
  !$omp parallel do shedule(static)
  do i = 1, 9; print *, text; end do
  !$omp barier
  do concurrent (i = 1:2)
  end do
end
