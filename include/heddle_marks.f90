! The marks by which the directive reader passes data clauses. The plugin deletes every call, so nothing defines these.

module heddle_marks
  implicit none

  ! For the clause that GCC gets where a construct must have one.
  integer :: heddle_none(1)

  interface
    pure logical function heddle_mark(text)
      character(*), intent(in) :: text
    end function
    ! It takes a variable of any type and rank.
    pure subroutine heddle_variable(x)
      class(*), intent(in) :: x(..)
    end subroutine
    pure subroutine heddle_subscript(value)
      integer(8), value :: value
    end subroutine
  end interface
end module
