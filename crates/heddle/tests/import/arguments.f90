! A scalar argument has a known size and may be absent. A loop owns its private array.
! imports: slot("total" mapped 8 nullable)
! imports: object &work bytes=40
! imports: auto
! imports: private(&work)
subroutine sweep(a, total)
  real(8) :: a(100), total, work(5)
  !$acc kernels
  !$acc loop private(work)
  do i = 1, 100
    work = a(i)
    total = total + sum(work)
  end do
  !$acc end kernels
end
end
