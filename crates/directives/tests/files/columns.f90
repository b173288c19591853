subroutine s(a, n)
  real :: a(n)
  !$acc parallel loop self(n < 9)    vector_length(32) & ! what stays keeps its column
  !$acc   device_type(radeon) vector_length(64) device_type(nvidia)   async(1)
  do i = 1, n; a(i) = 0; end do
end
