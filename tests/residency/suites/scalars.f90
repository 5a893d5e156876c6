!=== a scalar is firstprivate in parallel and serial, and copied in kernels
program p
  real :: a(10)
  a = 1
  !$acc serial  !-
  !+!$acc serial copy(first)
  first = a(1)
  !$acc end serial
  !$acc kernels
  second = a(2)
  !$acc end kernels
  total = 0
  !$acc parallel loop reduction(+:total)
  do i = 1, 10
    t = a(i)
    total = total + t
  end do
  t = 0
  print *, second, total, t, i, first  ! error: [lost-device-write] first
end program

!=== an enclosing data clause shares a scalar, and enter data does not
program p
  real :: a(10)
  dt = 1
  h = 1
  !$acc enter data copyin(h)
  !$acc data copyin(dt)
  dt = 2
  h = 2
  !+!$acc update device(dt)
  !$acc parallel loop
  do i = 1, 10
    a(i) = h * dt  ! error: [stale-device-read] dt
  end do
  !$acc end data
end program

!=== a reduction into a scalar that is present stays on the device
program p
  real :: a(10)
  a = 1
  s = 0
  !$acc data copy(s)
  !$acc parallel loop reduction(+:s)
  do i = 1, 10
    s = s + a(i)
  end do
  !+!$acc update self(s)
  print *, s  ! error: [stale-host-read]
  !$acc end data
end program

!=== an OpenMP scalar is firstprivate even inside target data
program p
  real, allocatable :: heap
  allocate(heap)
  s = 0
  !$omp target data map(tofrom: s)
  !$omp target  !-
  !+!$omp target map(tofrom: s)
  s = 1
  heap = 2
  !$omp end target
  !$omp end target data
  print *, heap, s  ! error: [lost-device-write] s
end program

!=== items that a combined construct gives back, and defaultmap
program p
  real :: a(10)
  a = 1
  s = 0
  !$omp target teams distribute parallel do reduction(+:s) lastprivate(z)
  do i = 1, 10
    z = a(i)
    s = s + z
  end do
  !$omp target defaultmap(tofrom: scalar)
  y = 3
  !$omp end target
  print *, s, z, y
end program

!=== declare create follows allocate, and values need an update
module tables
  real, allocatable :: weight(:)
  integer :: count
  !$acc declare create(weight, count)
contains
  real function weighted(i)
    !$acc routine seq
    weighted = weight(i) / count
  end function
end module
program p
  use tables
  real :: a(10)
  allocate(weight(10))
  weight = 1
  count = 10
  !$acc update device(count)
  !+!$acc update device(weight)
  !$acc parallel loop
  do i = 1, 10
    a(i) = weighted(i)  ! error: [stale-device-read] weight
  end do
  deallocate(weight)
end program

!=== always copies though the data is present
module constants
  real :: c(2) = 0
  !$omp declare target(c)
end module
program p
  use constants
  c = 1
  !$omp target map(to: c) map(from: x)  !-
  !+!$omp target map(always, to: c) map(from: x)
  x = c(1)  ! error: [stale-device-read]
  !$omp end target
end program

!=== a constant in a clause
program p
  integer, parameter :: n = 10
  real :: a(n)
  !$omp target map(to: n) map(from: a(1:n))  ! warning: [constant-in-data-clause] n !-
  !+!$omp target map(from: a(1:n))
  a = n
  !$omp end target
end program

!=== a scalar that is only read
subroutine scale(a, factor, total)
  real :: a(10)
  !$acc parallel loop copyin(factor) copy(a, total) reduction(+:total)  ! hint: [scalar-in-data-clause] factor
  do i = 1, 10
    total = total + factor * a(i)
  end do
end subroutine

!=== an error flag that the outermost loop reduces comes back
subroutine s(n, a)
  real :: a(n)
  logical :: bad
  bad = .false.
  !$acc parallel
  !$acc loop !-
  !+ !$acc loop reduction(.or.:bad)
  do i = 1, n
    if (a(i) < 0) bad = .true.
  end do
  !$acc end parallel
  if (bad) stop 1 ! error: [lost-device-write]
end subroutine
