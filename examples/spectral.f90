! flags: -fopenacc
! Calls cuFFT and cuBLAS between regions, all on one OpenACC queue's stream, with no wait until the end.
!
!     heddle gfortran -O2 -fopenacc spectral.f90
!
! It differentiates some sine waves by their spectra, and multiplies the derivatives with each other.
program spectral
  use cublas_v2
  use cudafor
  use cufft
  use nvtx
  use openacc
  implicit none
  integer, parameter :: points = 4096, waves = 8, queue = 1
  real(8), parameter :: pi = acos(-1d0)
  real(8) :: wave(points, waves), products(waves, waves), error
  complex(8) :: spectrum(0:points/2, waves)
  integer(cuda_stream_kind) :: stream
  type(cublasHandle) :: blas
  integer :: forward, backward, i, k

  stream = acc_get_cuda_stream(queue)
  call check(cufftPlan1d(forward, points, CUFFT_D2Z, waves))
  call check(cufftPlan1d(backward, points, CUFFT_Z2D, waves))
  call check(cufftSetStream(forward, stream))
  call check(cufftSetStream(backward, stream))
  call check(cublasCreate(blas))
  call check(cublasSetStream(blas, stream))

  call nvtxStartRange("differentiate")
  !$acc data create(wave, spectrum, products)
  !$acc parallel loop collapse(2) async(queue)
  do k = 1, waves
    do i = 1, points
      wave(i, k) = sin(2 * pi * k * i / points)
    end do
  end do
  !$acc host_data use_device(wave, spectrum)
  call check(cufftExecD2Z(forward, wave, spectrum))
  !$acc end host_data
  !$acc parallel loop collapse(2) async(queue)
  do k = 1, waves
    do i = 0, points / 2
      spectrum(i, k) = spectrum(i, k) * cmplx(0, i, 8) / points
    end do
  end do
  !$acc host_data use_device(wave, spectrum, products)
  call check(cufftExecZ2D(backward, spectrum, wave))
  call check(cublasDgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, waves, waves, points, 2d0 / points, wave, points, &
                         wave, points, 0d0, products, waves))
  !$acc end host_data
  ! The derivatives are orthogonal, and wave k's has the amplitude k.
  error = 0
  !$acc parallel loop collapse(2) reduction(max: error) async(queue)
  do k = 1, waves
    do i = 1, waves
      error = max(error, abs(products(i, k) - merge(k**2, 0, i == k)))
    end do
  end do
  !$acc wait(queue)
  !$acc end data
  call nvtxEndRange()

  call check(cudaStreamSynchronize(stream))
  call check(cufftDestroy(forward))
  call check(cufftDestroy(backward))
  call check(cublasDestroy(blas))
  if (.not. error < 1d-9) error stop "wrong"
  print '(a)', "ok"
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= 0) error stop status
  end subroutine
end program
