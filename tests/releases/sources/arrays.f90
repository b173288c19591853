! Fortran's descriptors, derived types, module data and output under both models.
module arrays
  implicit none
  type grid
    real(8), allocatable :: cells(:, :)
    real(8) :: step
  end type
  integer :: shift = 0
  !$omp declare target(shift)
  real, allocatable :: table(:)
  !$acc declare create(table)
contains
  integer function shifted(i)
    integer, value :: i
    !$omp declare target
    shifted = i + shift
  end function

  subroutine add_shifted(a, extra)
    integer, intent(inout) :: a(:)
    integer, intent(in), optional :: extra
    integer :: i
    !$omp target teams distribute parallel do map(a)
    do i = 1, size(a)
      a(i) = a(i) + shifted(i)
      if (present(extra)) a(i) = a(i) + extra
    end do
  end subroutine

  subroutine check_openmp_arrays() bind(c)
    integer, allocatable, target :: a(:)
    integer, pointer :: p(:)
    character(len=4) :: word
    allocate (a(-2:13), source=0)
    p => a(0:7)
    shift = 100
    !$omp target update to(shift)
    !$omp target enter data map(to: a)
    call add_shifted(a)
    call add_shifted(a, 1000)
    !$omp target map(p) map(from: word)
    p(1) = -1
    write (word, '(i4)') lbound(a, 1)
    !$omp end target
    !$omp target exit data map(from: a)
    if (a(-2) /= 1202 .or. a(0) /= -1 .or. a(13) /= 1232 .or. word /= '  -2') stop 1
  end subroutine

  subroutine check_openacc_arrays() bind(c)
    use openacc
    type(grid) :: g
    real(8) :: total, work(3)
    integer :: i, j
    allocate (g%cells(8, 4), table(4))
    g%step = 0.5
    table(:) = [1, 2, 3, 4]
    !$acc update device(table)
    !$acc enter data copyin(g)
    !$acc enter data create(g%cells)
    !$acc parallel loop collapse(2) private(work) present(g)
    do j = 1, 4
      do i = 1, 8
        work = g%step * i
        g%cells(i, j) = sum(work) * table(j)
      end do
    end do
    !$acc kernels
    total = sum(g%cells)
    !$acc end kernels
    if (total /= 540 .or. .not. acc_is_present(g%cells)) stop 2
    call acc_update_self(g%cells(:, 2))
    if (g%cells(8, 2) /= 24) stop 3
    !$acc exit data copyout(g%cells)
    !$acc exit data delete(g)
    if (g%cells(8, 4) /= 48) stop 4
  end subroutine
end module
