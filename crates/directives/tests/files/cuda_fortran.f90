attributes(global) subroutine kernel(a)
  use cudafor
  real, device :: a(9)
  !$cuf kernel do
  call other<<<1, 32>>>(a)
end
