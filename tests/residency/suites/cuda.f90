!=== a launch does not block the host, and an assignment does
!--- main.cuf
module kernels
contains
  attributes(global) subroutine fill(x, n)
    real :: x(n)
    integer, value :: n
    i = threadIdx%x
    if (i <= n) x(i) = i
  end subroutine
end module
program p
  use cudafor
  use kernels
  real, managed :: shared(64)
  real, device :: d(64)
  real :: h(64)
  call fill<<<1, 64>>>(d, 64)
  h = d
  print *, h
  call fill<<<1, 64>>>(shared, 64)
  !+istat = cudaDeviceSynchronize()
  print *, shared  ! error: [missing-wait] shared
  call fill<<<1, 64>>>(h, 64)  ! error: [host-pointer-to-device] h !-
  print *, d  ! error: [host-pointer-to-device] d !-
end program

!=== a device array is read before it is set
!--- main.cuf
program p
  use cudafor
  real, device, allocatable :: a(:), b(:)
  real :: h(64)
  allocate(a(64), b(64))
  h = 1
  !+a = h
  s = 0
  !$cuf kernel do <<<*, *>>>
  do i = 1, 64
    b(i) = a(i)  ! error: [uninitialized-device-read] a
    s = s + b(i)
  end do
  print *, s
end program

!=== two streams, ordered by an event
!--- main.cuf
program p
  use cudafor
  real, device :: a(64), b(64)
  integer(cuda_stream_kind) :: s1, s2
  type(cudaEvent) :: done
  istat = cudaStreamCreate(s1)
  istat = cudaStreamCreate(s2)
  !$cuf kernel do <<<*, *, 0, s1>>>
  do i = 1, 64
    a(i) = i
  end do
  istat = cudaEventRecord(done, s1)
  !+istat = cudaStreamWaitEvent(s2, done, 0)
  !$cuf kernel do <<<*, *, stream=s2>>>  ! error: [queue-race] a
  do i = 1, 64
    b(i) = a(i)
  end do
  !$cuf kernel do <<<*, *>>>
  do i = 1, 64
    a(i) = b(i)
  end do
end program

!=== a queued copy
!--- main.cuf
program p
  use cudafor
  real, device :: d(64)
  real, pinned, allocatable :: h(:)
  integer(cuda_stream_kind) :: s
  allocate(h(64))
  d = 1
  istat = cudaStreamCreate(s)
  istat = cudaMemcpyAsync(h, d, 64, s)
  !+istat = cudaStreamSynchronize(s)
  print *, h  ! error: [missing-wait] h
end program

!=== the default stream does not order with OpenACC queues
!--- main.cuf
module kernels
contains
  attributes(global) subroutine twice(x)
    real :: x(64)
    x(threadIdx%x) = 2 * x(threadIdx%x)
  end subroutine
end module
program p
  use cudafor
  use kernels
  real :: a(64)
  !$acc data copyout(a)
  !$acc kernels async(1)
  a = 1
  !$acc end kernels
  !+!$acc wait(1)
  !$acc host_data use_device(a)
  call twice<<<1, 64>>>(a)  ! error: [queue-race] a
  !$acc end host_data
  istat = cudaDeviceSynchronize()
  !$acc end data
end program

!=== a kernel uses a host procedure and a host variable
!--- main.cuf
module kernels
  real :: gain  !-
  !+real, constant :: gain
contains
  real function twice(x)  !-
  !+attributes(device) real function twice(x)
    twice = 2 * x
  end function
  attributes(global) subroutine apply(x)
    real :: x(64)
    x(1) = twice(x(2))  ! error: [missing-routine] twice
    x(2) = gain  ! error: [missing-declare] gain
  end subroutine
end module

!=== inside host_data a generic runs its device version, and a plan is no array
!--- main.cuf
module transforms
  use cudafor
  interface forward
    module procedure on_host, on_device
  end interface
  integer :: plans(4)
contains
  subroutine on_host(x)
    complex :: x(:)
    x = 2 * x
  end subroutine
  subroutine on_device(x)
    complex, device :: x(:)
    istat = cufftExecC2C(plans(1), x, x, 1)
  end subroutine
end module
program p
  use transforms
  complex :: a(8)
  a = 1
  !$acc data copy(a)
  !$acc host_data use_device(a)
  call forward(a)
  !$acc end host_data
  !$acc end data
end program

!=== cuBLAS leaves an index on the device
program p
  use cudafor
  use cublas
  real, device :: x(100)
  integer, device :: at
  type(cublasHandle) :: h
  x = 1.0
  !+ istat = cublasIsamax_v2(h, 100, x, 1, at)
  k = at ! error: [uninitialized-device-read]
  print *, k
end program
