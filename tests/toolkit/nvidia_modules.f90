! flags: -fopenacc
! The calls of `cudafor` and `cublas` that convert their arguments. It needs a CUDA toolkit and a GPU.
program nvidia_modules
  use cublas
  use cudafor
  use openacc
  implicit none
  type(cudaDeviceProp) :: properties
  type(cudaEvent) :: start, finish
  type(c_devptr) :: raw
  integer(cuda_stream_kind) :: stream
  integer(cuda_count_kind) :: free, total
  real(8) :: a(4, 4), b(4, 4), c(4, 4), back(4, 4), dot
  complex(8) :: z(4)
  real :: milliseconds
  integer :: i

  call check(cudaGetDeviceProperties(properties, 0), 1)
  call check(cudaMemGetInfo(free, total), 2)
  if (properties%warpSize /= 32 .or. properties%totalGlobalMem /= total .or. properties%maxThreadsDim(3) /= 64) stop 3
  if (index(properties%name, achar(0)) > 0 .or. cudaGetErrorString(cudaErrorInvalidValue) /= "invalid argument") stop 4
  call check(cudaStreamCreate(stream), 5)
  call check(cudaEventCreate(start) + cudaEventCreate(finish), 6)
  call check(cudaEventRecord(start, 0), 7)
  call check(cudaMalloc(raw, 128), 8)
  call check(cublasSetStream(cublasGetHandle(), stream), 9)
  back = reshape([(i, i = 1, 16)], [4, 4])
  z = (1, 2)

  !$acc data create(a, b) copyout(c) copy(z)
  !$acc host_data use_device(a, b, c, z)
  call check(cudaMemcpy(raw, back, 16), 10)
  call check(cudaMemcpyAsync(a, raw, 16_8, cudaMemcpyDeviceToDevice, stream), 11)
  call check(cudaMemsetAsync(b, 1.5d0, 16, stream), 12)
  call cublasDgemm('t', 'n', 4, 4, 4, 2d0, a, 4, b, 4, 0d0, c, 4)
  call cublasZscal(4, (0d0, 1d0), z, 1)
  call check(cublasDdot_v2(cublasGetHandle(), 4, a(1, 2), 1, b, 1, dot), 13)
  if (dot /= 39 .or. cublasIdamax(16, a, 1) /= 16) stop 14
  call check(cudaMemcpy2DAsync(back, 4, b, 4, 2, 3, stream), 15)
  if (cudaMemcpy(back(1, :), a, 4) /= cudaErrorInvalidValue) stop 16
  !$acc end host_data
  call check(cudaStreamSynchronize(stream), 17)
  !$acc end data

  call check(cudaEventRecord(finish, stream) + cudaEventSynchronize(finish), 18)
  call check(cudaEventElapsedTime(milliseconds, start, finish) + cudaFree(raw), 19)
  if (any(c(:, 3) /= [30, 78, 126, 174]) .or. any(z /= (-2, 1)) .or. milliseconds <= 0) stop 20
  if (any(back(:, 3) /= [1.5, 1.5, 11., 12.]) .or. back(1, 4) /= 13) stop 21
  print '(a)', 'ok'
contains
  subroutine check(status, step)
    integer, intent(in) :: status, step
    if (status /= 0) error stop step
  end subroutine
end program
