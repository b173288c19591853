! The device, stream, event and memory calls of CUDA's runtime. CUDA Fortran's kernels and attributes are not here.
!
! Where a call takes arguments of several types, it goes through `cudafor.c`, which reads their descriptors.
module cudafor
  use, intrinsic :: iso_c_binding
  use heddle_cuda_kinds
  implicit none

  type, bind(c) :: c_devptr
    type(c_ptr) :: cptr
  end type
  type, bind(c) :: cudaEvent
    type(c_ptr) :: event
  end type
  type :: cudaDeviceProp
    sequence
    character(256) :: name
    integer(c_size_t) :: totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem
    integer(c_int) :: major, minor, multiProcessorCount, warpSize, regsPerBlock, maxThreadsPerBlock
    integer(c_int) :: maxThreadsPerMultiProcessor, maxThreadsDim(3), maxGridSize(3), clockRate, memoryClockRate
    integer(c_int) :: memoryBusWidth, l2CacheSize, integrated, canMapHostMemory, computeMode, concurrentKernels
    integer(c_int) :: ECCEnabled, asyncEngineCount, unifiedAddressing, managedMemory, pciBusID, pciDeviceID, pciDomainID
  end type

  type(c_devptr), parameter :: c_null_devptr = c_devptr(c_null_ptr)
  integer(c_int), parameter :: cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2
  integer(c_int), parameter :: cudaErrorNoDevice = 100, cudaErrorInvalidDevice = 101, cudaErrorNotReady = 600
  integer(c_int), parameter :: cudaMemcpyHostToHost = 0, cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2
  integer(c_int), parameter :: cudaMemcpyDeviceToDevice = 3, cudaMemcpyDefault = 4
  integer(c_int), parameter :: cudaStreamDefault = 0, cudaStreamNonBlocking = 1
  integer(c_int), parameter :: cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2
  integer(c_int), parameter :: cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2
  integer(c_int), parameter :: cudaHostAllocWriteCombined = 4
  integer(c_int), parameter :: cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1, cudaHostRegisterMapped = 2
  integer(c_int), parameter :: cudaLimitStackSize = 0, cudaLimitPrintfFifoSize = 1, cudaLimitMallocHeapSize = 2

#define BEGIN(routine) integer(c_int) function routine(
#define BIND(symbol) ) bind(c, name=symbol); import
#define END end function
#define VALUES integer(c_int), value
#define RESULTS integer(c_int)
#define STREAM integer(cuda_stream_kind)
#define ANY type(*), dimension(..)
  interface
    BEGIN(cudaGetDeviceCount) count BIND("cudaGetDeviceCount"); RESULTS :: count; END
    BEGIN(cudaGetDevice) device BIND("cudaGetDevice"); RESULTS :: device; END
    BEGIN(cudaSetDevice) device BIND("cudaSetDevice"); VALUES :: device; END
    BEGIN(cudaDeviceSynchronize) BIND("cudaDeviceSynchronize"); END
    BEGIN(cudaDeviceReset) BIND("cudaDeviceReset"); END
    BEGIN(cudaDeviceGetAttribute) answer, attribute, device BIND("cudaDeviceGetAttribute"); RESULTS :: answer; VALUES :: attribute, device; END
    BEGIN(cudaDeviceGetLimit) bytes, limit BIND("cudaDeviceGetLimit"); integer(c_size_t) :: bytes; VALUES :: limit; END
    BEGIN(cudaDeviceCanAccessPeer) can, device, peer BIND("cudaDeviceCanAccessPeer"); RESULTS :: can; VALUES :: device, peer; END
    BEGIN(cudaDeviceEnablePeerAccess) peer, flags BIND("cudaDeviceEnablePeerAccess"); VALUES :: peer, flags; END
    BEGIN(cudaDeviceGetStreamPriorityRange) least, greatest BIND("cudaDeviceGetStreamPriorityRange"); RESULTS :: least, greatest; END
    BEGIN(cudaDriverGetVersion) version BIND("cudaDriverGetVersion"); RESULTS :: version; END
    BEGIN(cudaRuntimeGetVersion) version BIND("cudaRuntimeGetVersion"); RESULTS :: version; END
    BEGIN(cudaProfilerStart) BIND("cudaProfilerStart"); END
    BEGIN(cudaProfilerStop) BIND("cudaProfilerStop"); END
    BEGIN(cudaGetLastError) BIND("cudaGetLastError"); END
    BEGIN(cudaPeekAtLastError) BIND("cudaPeekAtLastError"); END

    BEGIN(cudaStreamCreate) stream BIND("cudaStreamCreate"); STREAM :: stream; END
    BEGIN(cudaStreamCreateWithFlags) stream, flags BIND("cudaStreamCreateWithFlags"); STREAM :: stream; VALUES :: flags; END
    BEGIN(cudaStreamCreateWithPriority) stream, flags, priority BIND("cudaStreamCreateWithPriority"); STREAM :: stream; VALUES :: flags, priority; END
    BEGIN(cudaStreamDestroy) stream BIND("cudaStreamDestroy"); STREAM, value :: stream; END

    BEGIN(cudaEventCreate) event BIND("cudaEventCreate"); type(cudaEvent) :: event; END
    BEGIN(cudaEventCreateWithFlags) event, flags BIND("cudaEventCreateWithFlags"); type(cudaEvent) :: event; VALUES :: flags; END
    BEGIN(cudaEventDestroy) event BIND("cudaEventDestroy"); type(cudaEvent), value :: event; END
    BEGIN(cudaEventQuery) event BIND("cudaEventQuery"); type(cudaEvent), value :: event; END
    BEGIN(cudaEventSynchronize) event BIND("cudaEventSynchronize"); type(cudaEvent), value :: event; END
    BEGIN(cudaEventElapsedTime) time, start, finish BIND("cudaEventElapsedTime"); real(c_float) :: time; type(cudaEvent), value :: start, finish; END

    BEGIN(cudaMemGetInfo) free, total BIND("cudaMemGetInfo"); integer(cuda_count_kind) :: free, total; END
    BEGIN(cudaFreeHost) hostptr BIND("cudaFreeHost"); type(c_ptr), value :: hostptr; END
    BEGIN(cudaHostUnregister) hostptr BIND("cudaHostUnregister"); type(c_ptr), value :: hostptr; END
  end interface

  ! These are not `bind(c)`. There gfortran describes a `c_ptr` by its address or by its value, and does not say which.
#define GLUED(routine, glue) interface routine; integer(c_int) function glue(
#define WITH ); import;
#define DONE end function; end interface
  GLUED(cudaDeviceSetLimit, heddle_cuda_set_limit) limit, bytes WITH VALUES :: limit; ANY :: bytes; DONE
  GLUED(cudaStreamQuery, heddle_cuda_stream_query) stream WITH ANY :: stream; DONE
  GLUED(cudaStreamSynchronize, heddle_cuda_stream_synchronize) stream WITH ANY, optional :: stream; DONE
  GLUED(cudaStreamWaitEvent, heddle_cuda_stream_wait_event) stream, event, flags WITH ANY :: stream; type(cudaEvent), value :: event; VALUES :: flags; DONE
  GLUED(cudaEventRecord, heddle_cuda_event_record) event, stream WITH type(cudaEvent), value :: event; ANY :: stream; DONE
  GLUED(cudaMalloc, heddle_cuda_malloc) devptr, count WITH type(c_devptr) :: devptr; ANY :: count; DONE
  GLUED(cudaMalloc, heddle_cuda_malloc_pointer) devptr, count WITH type(c_ptr) :: devptr; ANY :: count; DONE
  GLUED(cudaFree, heddle_cuda_free) devptr WITH ANY :: devptr; DONE
  GLUED(cudaMallocHost, heddle_cuda_malloc_host) hostptr, count WITH type(c_ptr) :: hostptr; ANY :: count; DONE
  GLUED(cudaHostAlloc, heddle_cuda_host_alloc) hostptr, count, flags WITH type(c_ptr) :: hostptr; ANY :: count; VALUES :: flags; DONE
  GLUED(cudaHostRegister, heddle_cuda_host_register) hostptr, count, flags WITH type(c_ptr), value :: hostptr; ANY :: count; VALUES :: flags; DONE
  ! Counts and pitches are in elements, or in bytes with `c_ptr` and `c_devptr`.
  GLUED(cudaMemcpy, heddle_cuda_memcpy) dst, src, count, kdir WITH ANY :: dst, src, count; ANY, optional :: kdir; DONE
  GLUED(cudaMemcpyAsync, heddle_cuda_memcpy_async) dst, src, count, kdir, stream WITH ANY :: dst, src, count; ANY, optional :: kdir, stream; DONE
  GLUED(cudaMemcpy2D, heddle_cuda_memcpy_2d) dst, dpitch, src, spitch, width, height, kdir WITH ANY :: dst, dpitch, src, spitch, width, height; ANY, optional :: kdir; DONE
  GLUED(cudaMemcpy2DAsync, heddle_cuda_memcpy_2d_async) dst, dpitch, src, spitch, width, height, kdir, stream WITH ANY :: dst, dpitch, src, spitch, width, height; ANY, optional :: kdir, stream; DONE
  GLUED(cudaMemset, heddle_cuda_memset) devptr, value, count WITH ANY :: devptr, value, count; DONE
  GLUED(cudaMemsetAsync, heddle_cuda_memset_async) devptr, value, count, stream WITH ANY :: devptr, value, count, stream; DONE

  interface c_devloc
    type(c_devptr) function heddle_cuda_location(x)
      import
      ANY :: x
    end function
  end interface
  interface cudaGetErrorString
    character(256) function heddle_cuda_error_string(status)
      integer(4), intent(in) :: status
    end function
  end interface
  interface cudaGetDeviceProperties
    integer(4) function heddle_cuda_device_properties(prop, device)
      import
      type(cudaDeviceProp) :: prop
      integer(4), intent(in) :: device
    end function
  end interface
end module
