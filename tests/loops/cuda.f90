!--- kernels.cuf
module kernels
  use cudafor
contains
  attributes(global) subroutine add_up(a, total, n)
    real :: a(n), total
    integer, value :: n
    i = (blockidx%x - 1) * blockdim%x + threadidx%x
    if (i <= n) total = total + a(i)  ! error: [missing-reduction] total
  end subroutine
  attributes(global) subroutine add_up_atomically(a, total, n)
    real :: a(n), total
    integer, value :: n
    i = (blockidx%x - 1) * blockdim%x + threadidx%x
    if (i <= n) old = atomicadd(total, a(i))
  end subroutine
  attributes(global) subroutine tree(a, total)
    real :: a(*), total
    real, shared :: part(256)
    integer :: t, half
    t = threadidx%x
    part(t) = a((blockidx%x - 1) * blockdim%x + t)
    call syncthreads()
    half = 128
    do while (half > 0)
      if (t <= half) part(t) = part(t) + part(t + half)
      call syncthreads()
      half = half / 2
    end do
    if (t == 1) total = total + part(1)  ! error: [missing-reduction] total
  end subroutine
  attributes(global) subroutine shift(a, n)
    real :: a(n)
    integer, value :: n
    i = (blockidx%x - 1) * blockdim%x + threadidx%x
    if (i > 1 .and. i <= n) a(i) = a(i - 1)  ! error: [loop-carried-dependence] a "distance 1"
  end subroutine
  attributes(global) subroutine reverse(a, n)
    real :: a(n)
    integer, value :: n
    real, shared :: s(64)
    s(threadidx%x) = a(threadidx%x)
    a(threadidx%x) = s(n + 1 - threadidx%x)  ! warning: [missing-barrier] s
  end subroutine
  attributes(global) subroutine flip(a, b)
    real :: a(32, 32), b(32, 32)
    real, shared :: tile(33, 32)
    tile(threadidx%x, threadidx%y) = a(threadidx%x, threadidx%y)
    b(threadidx%x, threadidx%y) = tile(threadidx%y, threadidx%x)  ! warning: [missing-barrier] tile
  end subroutine
  attributes(global) subroutine rows(a, w, n)
    real :: a(n, n), w(2), own(2)
    integer, value :: n
    i = (blockidx%y - 1) * blockdim%y + threadidx%y
    j = (blockidx%x - 1) * blockdim%x + threadidx%x
    own(1) = a(i, j)  ! warning: [uncoalesced-access] a
    w(1) = own(1)  ! error: [missing-private] w
    a(i, j) = w(1)
  end subroutine
  attributes(global) subroutine stride_over(a, h, bin, n)
    real :: a(n), h(*)
    integer :: bin(n)
    integer, value :: n
    do i = (blockidx%x - 1) * blockdim%x + threadidx%x, n, blockdim%x * griddim%x
      a(i) = a(i) + 1
      h(bin(i)) = h(bin(i)) + 1  ! hint: [unprotected-scatter] h
    end do
  end subroutine
  attributes(global) subroutine two_each(a, b)
    real :: a(64, *), b(*)
    real, shared :: halo(0:33), own(8)
    t = 0
    i = threadidx%x
    do k = 0, 1
      a(i + 32 * k, blockidx%x) = a(i + 32 * k, blockidx%x) + 1
    end do
    halo(i - 1) = b(i - 1)
    if (i > 2) halo(i + 1) = b(i + 1)
    if (i == 1) then
      own(int(b(1))) = 1
      own(2) = own(1)
    end if
    do
      call syncthreads()
      if (t > 4) exit
      halo(i) = halo(i) + 1
      t = t + 1
    end do
    a(i, blockidx%x) = halo(32)
  end subroutine
  attributes(global) subroutine layers(a, b)
    real :: a(32, 32, 32), b(32, 32, 32)
    k = threadidx%z
    do m = 1, 4
      do l = 1, 32
        a(threadidx%x, l, k) = b(l, 1, k)
      end do
      k = k + blockdim%z
    end do
  end subroutine
  subroutine generated(a, w, n)
    real, device :: a(n, n), w(n)
    !$cuf kernel do(2) <<<*, *>>>
    do j = 1, n
      do i = 1, n
        t = a(i, j)
        s = s + t
      end do
    end do
    !$cuf kernel do(2) <<<*, *>>>
    do i = 1, n
      do j = 2, n
        a(i, j) = a(i, j - 1)  ! error: [loop-carried-dependence] a
      end do
    end do
    !$cuf kernel do <<<*, *>>>
    do i = 1, n
      w(1) = w(1) + a(i, 1)  ! error: [missing-reduction] w
    end do
  end subroutine
  attributes(global) subroutine rows(a, b, n)
    integer, value :: n
    real :: a(n, n), b(n, n)
    i = (blockidx%x - 1) * blockdim%x + threadidx%x
    j = (blockidx%y - 1) * blockdim%y + threadidx%y
    if (j > 1 .and. i <= n .and. j <= n) then
      a(i, j) = a(i, j - 1)  ! error: [loop-carried-dependence] a
      b(i, j) = 2 * b(i, j)
    end if
  end subroutine
  subroutine few_blocks(x)
    real, device :: x(10000000)
    !$cuf kernel do <<<4, 256>>>  ! warning: [low-parallelism]
    do i = 1, 10000000
      x(i) = 1
    end do
  end subroutine
end module

!=== threads raise a flag in shared memory
attributes(global) subroutine look(a, n, found)
  integer, value :: n
  real :: a(n)
  integer :: found(1), j
  integer, shared :: over(1)
  if (threadIdx%x == 1) over(1) = 0
  call syncthreads()
  j = threadIdx%x
  do while (j <= n)
    if (a(j) > 1) over(1) = 1
    j = j + blockDim%x
  end do
  call syncthreads()
  if (threadIdx%x == 1) found(1) = over(1)
end subroutine
