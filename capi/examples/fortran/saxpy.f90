! SAXPY from Fortran, through iso_c_binding.
program saxpy
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function iw_saxpy(n, a, x, y) bind(c)
      import
      integer(c_size_t), value :: n
      real(c_float), value :: a
      real(c_float), intent(in) :: x(*)
      real(c_float), intent(inout) :: y(*)
    end function

    type(c_ptr) function iw_last_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer, parameter :: n = 999999
  real(c_float), allocatable :: x(:), y(:), expected(:)
  character(kind=c_char), pointer :: message(:)
  integer :: i

  allocate(x(n), y(n), expected(n))
  do i = 1, n
    x(i) = i
    y(i) = mod(i, 7)
  end do
  expected(:) = 1.5 * x + y

  if (iw_saxpy(size(x, kind=c_size_t), 1.5_c_float, x, y) /= 0) then
    call c_f_pointer(iw_last_error(), message, [strlen(iw_last_error())])
    print *, message
    error stop
  end if
  if (maxval(abs(y - expected)) > 0) error stop 'SAXPY is wrong'
  print '(a)', 'SAXPY is right: Fortran'
end program
