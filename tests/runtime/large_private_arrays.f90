! flags: -fopenacc -fopenmp
! Each form of array that is private to a gang or a team may have some megabytes, with no setting.
module work
  implicit none
  integer, parameter :: gangs = 1500, gap = 65536
contains
  subroutine in_routine(n, g, answer)
    !$acc routine vector
    integer, value :: n, g
    real(8) :: answer, automatic(n)
    integer :: i
    !$acc loop vector
    do i = 1, n, gap
      automatic(i) = g + i
    end do
    answer = automatic(1) + automatic(n + 1 - gap) - n + gap - 2
  end subroutine

  subroutine run(n, answers)
    integer :: n, g, i
    real(8) :: answers(gangs, 6), automatic(n)
    real(8), allocatable :: heap(:, :)
    allocate (heap(n / 2, 2))
    !$acc parallel loop gang private(automatic)
    do g = 1, gangs
      !$acc loop vector
      do i = 1, n, gap
        automatic(i) = g
      end do
      answers(g, 1) = automatic(1) + automatic(n + 1 - gap)
    end do
    !$acc parallel loop gang private(heap)
    do g = 1, gangs
      !$acc loop vector
      do i = 1, n / 2, gap
        heap(i, :) = g
      end do
      answers(g, 2) = heap(1, 1) + heap(n / 2 + 1 - gap, 2)
    end do
    !$acc parallel loop gang
    do g = 1, gangs
      call in_routine(n, g, answers(g, 3))
    end do
    !$omp target teams distribute private(automatic)
    do g = 1, gangs
      !$omp parallel do
      do i = 1, n, gap
        automatic(i) = g
      end do
      answers(g, 4) = automatic(1) + automatic(n + 1 - gap)
    end do
    !$omp target teams distribute private(heap)
    do g = 1, gangs
      !$omp parallel do
      do i = 1, n / 2, gap
        heap(i, :) = g
      end do
      answers(g, 5) = heap(1, 1) + heap(n / 2 + 1 - gap, 2)
    end do
    !$omp target teams distribute
    do g = 1, gangs
      block
        real(8) :: local(n)
        !$omp parallel do
        do i = 1, n, gap
          local(i) = g
        end do
        answers(g, 6) = local(1) + local(n + 1 - gap)
      end block
    end do
  end subroutine
end module

program main
  use work
  implicit none
  real(8) :: answers(gangs, 6)
  integer :: form, g
  call run(2**19, answers)
  do form = 1, 6
    if (any(answers(:, form) /= [(2 * g, g = 1, gangs)])) stop form
  end do
  print '(a)', 'ok'
end program
