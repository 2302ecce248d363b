module shapes
contains
  subroutine few(x)
    real x
  end subroutine
  subroutine bound(x, n) bind(c, name = "Bound")
    real(8) x(*)
    integer, value :: n
  end subroutine
end module

subroutine caller(x, n)
  use shapes, only: few
  double precision x(n), y, norm, c_value
  external c_void
  call few(1.0)
  call types(x(2), n + 1)
  call count(1.0) ! error: prototype-mismatch
  call table(n, & ! error: prototype-mismatch
             n)
  call work(x(3)) ! warning: prototype-mismatch
  call label('a, (b')
  y = norm(x(1)) + c_value(n)
  y = total(y) ! error: prototype-mismatch
  call c_fine(x, n, 'text')
  call c_by_value(n) ! error: prototype-mismatch
  call c_no_length('text') ! warning: prototype-mismatch
  y = 2 * c_void(n) ! error: prototype-mismatch
end subroutine
