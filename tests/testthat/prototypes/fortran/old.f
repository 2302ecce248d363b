      subroutine few(x, n)
      double precision x(n)
      end
      subroutine types(x,
     &                 n)
      double precision x(n)
      x(1) = 0
      end
      subroutine byval(n)
      n = 1
      end
      double precision function norm(x)
      double precision x
      norm = x
      end
      subroutine bare(job, n)
      character job
      end
      subroutine narrow(job, n)
      character*(*) job
      end
      subroutine fine(job, f, z, flag, *)
      character*(*) job
      complex*16 z
      logical flag
      call f(z)
      end
      subroutine solve(f, n, user)
      call f(n, user)
      entry again(n)
      end
      subroutine count(x, n)
      end
      subroutine table(x, n)
      double precision x
      x = n
      end
      subroutine label(s)
      character*255 s
      end
      subroutine work(iw)
      integer iw(*)
      iw(1) = 0
      end
      double precision function total(x)
      double precision x
      total = x
      end
