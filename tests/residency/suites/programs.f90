!=== unified memory is required by one program alone
!--- shared.f90
module needs
  !$omp requires unified_shared_memory
end module
program shared
  use needs
  real :: a(100)
  !$omp target map(alloc: a)
  a = 1
  !$omp end target
  print *, a
end program
!--- separate.f90
program separate
  real :: a(100)
  !$omp target map(alloc: a)
  a = 1
  !$omp end target
  print *, a ! error: [lost-device-write]
end program

!=== a tool with no device code of its own shares the solver's kernels
!--- common/fill.f90
subroutine fill(a)
  real :: a(100)
  !$acc kernels present(a)
  a = 1
  !$acc end kernels
end subroutine
!--- solver/main.f90
program solver
  real :: a(100), b(100)
  !$acc data create(a)
  call fill(a)
  call fill(b) ! error: [not-present]
  !$acc end data
end program
!--- tool/main.f90
program tool
  call convert()
end program
!--- tool/convert.f90
subroutine convert()
  real :: a(100)
  call fill(a)
end subroutine

!=== a shared source is resolved to another program's module of the same name
!--- a/sizes.f90
module sizes
  integer :: n
end module
!--- a/send.f90
subroutine send()
  use sizes
  !$acc update device(n)
end subroutine
!--- b/sizes.f90
module sizes
  integer :: n
  !$acc declare create(n)
end module
!--- b/main.f90
program p
  use sizes
  real :: a(100)
  read *, n
  !+ call send()
  !$acc kernels copyout(a)
  a = n ! error: [stale-device-read]
  !$acc end kernels
  print *, a
end program

!=== ported code uses the ported variant of a module
!--- driver/main.f90
program p
  use kernels
  real :: a(100)
  !$acc data create(a)
  call fill(a)
  !+ !$acc update self(a)
  print *, a ! error: [stale-host-read]
  !$acc end data
end program
!--- kernels/kernels.f90
module kernels
contains
  subroutine fill(a)
    real :: a(100)
    a = 1
  end subroutine
end module
!--- kernels/accel/kernels.f90
module kernels
contains
  subroutine fill(a)
    real :: a(100)
    !$acc kernels present(a)
    a = 1
    !$acc end kernels
  end subroutine
end module

!=== a recursive call takes the case that its constant picks
module m
  real :: t(100), h(100)
contains
  recursive subroutine fetch(name, v)
    character(*) :: name
    real :: v(100)
    select case (name)
    case ('h')
      !$acc kernels
      h = 1
      v = h
      !$acc end kernels
    case ('t')
      call fetch('u', v) !-
      !+ call fetch('h', v)
      !$acc kernels
      t = 2
      !$acc end kernels
    case ('u')
      !$acc kernels
      v = t ! error: [uninitialized-device-read]
      !$acc end kernels
    end select
  end subroutine
end module
program p
  use m
  real :: v(100)
  !$acc data create(t, h) copyout(v)
  call fetch('t', v)
  !$acc end data
end program
