module m
  !$acc update self(x)
contains
  subroutine s(a)
    real :: a(9)
    !$acc paralel loop
    !$acc parallel lop
    !$acc enter data copyn(a)
    !$acc enter data copyout(a)
    !$ACC PARALLEL LOOP   GANG &
    !$ACC   & VECTOR colapse(2)
    !$acc parallel loop seq(1)
    !$acc update device(a(1:2)
    !$omp targt teams
    !$omp target mpa(a)
    !$acc loop
    a = 0
    !$acc data copy(a)
  end subroutine
end module
