! Named ranges for NVIDIA's profilers. They need no library, and do nothing unless a tool is attached.
module nvtx
  implicit none
  private
  public :: nvtxStartRange, nvtxEndRange, nvtxRangePush, nvtxRangePop

  interface nvtxStartRange
    ! `id` chooses a colour in other implementations.
    subroutine heddle_nvtx_start(name, id)
      character(*), intent(in) :: name
      integer(4), intent(in), optional :: id
    end subroutine
  end interface
  interface nvtxEndRange
    subroutine heddle_nvtx_end()
    end subroutine
  end interface
  interface nvtxRangePush
    integer(4) function heddle_nvtx_range_push(name)
      character(*), intent(in) :: name
    end function
  end interface
  interface nvtxRangePop
    integer(4) function heddle_nvtx_range_pop()
    end function
  end interface
end module
