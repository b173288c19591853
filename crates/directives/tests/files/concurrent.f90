! stdpar
subroutine s(a, b, n, total)
  real :: a(n, n), b(n), t, work(2)
  do concurrent (j = 1:n, i = 1:n:2, a(i, j) > 0)
    t = a(i, j)
    work = t
    a(i, j) = work(1) * work(2)
    total = total + t
  end do
end
pure subroutine p(b)
  real, intent(out) :: b(9)
  do concurrent (i = 1:9); b(i) = 0; end do
end
