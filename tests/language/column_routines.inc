real(8) :: saved(columns, levels), flux(columns, 0:levels, 2)
integer :: order(columns, levels), k
flux(i, 0, :) = 0
do k = 1, levels
  order(i, k) = levels + 1 - k
  saved(i, k) = q(i, k)
  flux(i, k, 1) = flux(i, k - 1, 1) + 1
  flux(i, k, 2) = -saved(i, k)
end do
do k = 1, levels
  q(i, order(i, k)) = 2 * saved(i, order(i, k)) + flux(i, order(i, k), 2) + flux(i, levels, 1)
end do
