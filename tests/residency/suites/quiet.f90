!=== a flag that the caller turns off keeps the callee from its ported path
module options
  logical :: transient
  real :: u(100)
end module
subroutine fluid()
  use options
  if (transient) then
    !$acc parallel loop present(u)
    do i = 1, 100
      u(i) = 1
    end do
  end if
end subroutine
subroutine presolve()
  use options
  logical :: saved
  saved = transient
  transient = .false.
  call fluid()
  transient = saved
end subroutine
program p
  use options
  read *, transient
  call presolve()
  !$acc enter data copyin(u)
  call fluid()
end program

!=== data that the first stage of the first step maps is not absent in the later stages
module fields
  real :: u(100)
  integer :: step, stage
end module
subroutine advance()
  use fields
  if (step == 1 .and. stage == 1) then
    !$acc enter data copyin(u)
  end if
  if (stage /= 1) then
    !$acc update self(u)
  end if
end subroutine
program p
  use fields
  read *, step, stage
  call advance()
end program

!=== a count of zero skips both the writes and the reads
module sizes
  integer :: n
end module
subroutine fill(a)
  use sizes
  real :: a(100)
  if (n == 0) return
  !$acc parallel loop present(a)
  do i = 1, n
    a(i) = i
  end do
end subroutine
program p
  use sizes
  real :: a(100), b(100)
  read *, n
  !$acc data create(a) copyout(b)
  call fill(a)
  !$acc parallel loop
  do i = 1, n
    b(i) = a(i)
  end do
  !$acc end data
end program

!=== an element of a table of flags is not taken for an option
module table
  logical :: is_external(4) = .false.
end module
program p
  use table
  real :: a(100), b(100)
  !$acc data create(a) copyout(b)
  if (.not. is_external(4)) then
    !$acc kernels
    a = 1
    !$acc end kernels
  end if
  !$acc kernels
  b = a
  !$acc end kernels
  !$acc end data
end program

!=== cuBLAS leaves the result of a reduction in its last argument
!--- main.cuf
program p
  use cublas
  type(cublashandle) :: h
  real(8), device :: x(64), total
  real(8) :: on_host(2)
  x = 1
  istat = cublasDdot_v2(h, 64, x, 1, x, 1, total)
  istat = cublasDdot_v2(h, 64, x, 1, x, 1, on_host(1))
  !$cuf kernel do
  do i = 1, 64
    x(i) = x(i) / total
  end do
end program

!=== BLAS on device arrays follows the kernels of the default stream
!--- main.cuf
program p
  use cublas
  real(8), device :: x(64), y(64)
  !$cuf kernel do
  do i = 1, 64
    x(i) = i
  end do
  call dcopy(64, x, 1, y, 1)
end program

!=== a device buffer is staged on the host before it is filled
!--- main.cuf
program p
  real, device :: d(64)
  real, allocatable :: h(:)
  allocate(h, source=d)
  read *, h
  d = h
end program

!=== a library out of sight fills an array through a pointer in one of its own types
program p
  use solver
  type(results) :: out
  real, target :: flux(100)
  real :: a(100)
  !$acc enter data create(flux)
  out%flux => flux
  call solve(out)
  !$acc kernels copyout(a)
  a = flux
  !$acc end kernels
  !$acc exit data delete(flux)
  print *, a
end program

!=== a generic has a specific for device data, which is all the CUDA Fortran there is
module sums
  interface total
    module procedure total_host, total_double, total_device
  end interface
contains
  subroutine total_double(a, s)
    real(8) :: a(100)
    s = sum(a)
  end subroutine
  subroutine total_host(a, s)
    real :: a(100), s
    s = sum(a)
  end subroutine
  subroutine total_device(a, s)
    real, device :: a(100)
    real :: s
    !$acc kernels
    s = sum(a)
    !$acc end kernels
  end subroutine
end module
program p
  use sums
  real(WORKING_KIND) :: a(100)
  a = 1
  !$acc data copyin(a)
  !$acc host_data use_device(a)
  call total(a, s)
  !$acc end host_data
  !$acc end data
  print *, s
end program

!=== a flag that is off is handed down through a procedure with many callers
module gases
contains
  subroutine send(a, k, on_gpu)
    real :: a(100)
    logical :: on_gpu
    !$acc update device(a(k:k)) if(on_gpu)
  end subroutine
  subroutine put(a, k, wanted)
    real :: a(100)
    logical, optional :: wanted
    logical :: on_gpu
    on_gpu = .false.
    if (present(wanted)) on_gpu = wanted
    call send(a, k, on_gpu)
  end subroutine
end module
program p
  use gases
  real :: a(100)
  a = 0
  call put(a, 1)
  call put(a, 2)
  call put(a, 3)
  call put(a, 4)
  call put(a, 5)
  call put(a, 6)
  call put(a, 7)
  call put(a, 8)
  call put(a, 9)
  call put(a, 10)
  call put(a, 11)
  call put(a, 12)
end program
