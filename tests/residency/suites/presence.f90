!=== one caller leaves the array absent
subroutine fill(x)
  real :: x(10)
  !$acc kernels default(present)
  x = scale
  !$acc end kernels
end subroutine
program p
  real :: a(10), b(10)
  !$acc data copyout(a)
  call fill(a)
  call fill(b)  ! error: [not-present] b !-
  !$acc end data
end program

!=== absent data, and what tolerates it
program p
  real :: a(10)
  a = 0
  !$acc update self(a) if_present
  !$acc exit data delete(a)
  !$acc data no_create(a)
  !$acc end data
  !$acc host_data use_device(a)  ! error: [not-present] !-
  !$acc end host_data  !-
end program

!=== an OpenMP update of absent data does nothing
program p
  real :: a(10)
  a = 0
  !$omp target update to(a)
  !$omp target map(present, to: a)  ! error: [not-present] !-
  !+!$omp target map(to: a)
  x = a(1)
  !$omp end target
end program

!=== two entries need two exits
program p
  real :: a(10)
  !$acc enter data create(a)
  !$acc enter data pcreate(a)
  !$acc kernels
  a = 1
  !$acc end kernels
  !$acc exit data copyout(a)  !-
  !+!$acc exit data copyout(a) finalize
  print *, a  ! error: [stale-host-read]
end program

!=== finalize leaves the structured count, and OpenMP's delete does not
program p
  real :: a(10), b(10)
  !$acc data create(a)
  !$acc exit data delete(a) finalize
  !$acc update device(a)
  !$acc end data
  !$acc update device(a)  ! error: [not-present] !-
end program
subroutine q()
  real :: b(10)
  b = 0
  !$omp target data map(tofrom: b)
  !$omp target
  b = 1
  !$omp end target
  !$omp target exit data map(delete: b)  !-
  !$omp end target data
  print *, b  ! error: [lost-device-write]
end subroutine

!=== an exit inside the time loop
program p
  real :: a(10)
  a = 0
  !$acc enter data copyin(a)
  do step = 1, 5
    !$acc kernels present(a)  ! error: [not-present] "later passes"
    a = a + 1
    !$acc end kernels
    !$acc exit data copyout(a)  !-
  end do
end program

!=== flags that may go together
program p
  real :: a(10)
  logical :: gpu, fast
  read *, gpu, fast
  if (gpu) then
    !$acc enter data create(a)
  end if
  if (fast) then
    !$acc update device(a)
  end if
end program

!=== an optional argument
module m
contains
  subroutine add(a, extra)
    real :: a(:)
    real, optional :: extra(:)
    if (present(extra)) then
      !$acc update self(a)
      a = a + extra
      !$acc update device(a)
    end if
  end subroutine
end module
program p
  use m
  real :: a(10), b(10)
  call add(a)
  !$acc data copy(a)
  call add(a, b)
  !$acc end data
end program

!=== a stencil reaches past the mapped section
subroutine smooth(n)
  real :: a(0:n+1), b(n)
  a = 1
  !$acc data copyin(a(1:n)) copyout(b)  !-
  !+!$acc data copyin(a(0:n+1)) copyout(b)
  !$acc parallel loop
  do i = 1, n
    b(i) = a(i-1) + a(i+1)  ! error: [partially-present] a
  end do
  !$acc end data
end subroutine

!=== an update reaches past the section, and a section past the array
program p
  real, allocatable :: a(:), b(:)
  read *, n, m
  allocate(a(n), b(n))
  !$acc enter data create(a(1:n-1))
  !$acc update device(a(1:m))
  !$acc update device(a(1:n))  ! error: [partially-present] !-
  !$acc enter data create(b(1:n+1))  ! error: [partially-present] "past the bounds" !-
end program

!=== slabs are mapped one at a time
program p
  real :: a(10, 4)
  a = 0
  do k = 1, 4
    !$acc enter data copyin(a(:, k))
  end do
  do k = 1, 4
    !$acc kernels present(a(:, k))
    a(:, k) = k
    !$acc end kernels
    !$acc exit data copyout(a(:, k))
    print *, a(1, k)
  end do
end program

!=== storage is freed, grown, or leaves scope
subroutine work(n)
  real :: scratch(n)
  real, save :: kept(10)
  real, allocatable :: a(:), b(:)
  allocate(a(n), b(n))
  !$acc enter data create(kept, a, b)
  !$acc enter data create(scratch)  ! warning: [freed-while-present] scratch
  !+!$acc exit data delete(a, b, scratch)
  deallocate(a)  ! warning: [freed-while-present] a
  b = [b, 1.0]  ! warning: [freed-while-present] b
end subroutine

!=== a member is not mapped with its parent
program p
  type :: mesh
    integer :: n
    real, allocatable :: x(:)
    real :: box(3)
  end type
  type(mesh) :: m
  allocate(m%x(10))
  m%n = 10
  m%box = 1
  !$acc data copyin(m)  !-
  !+!$acc data copyin(m) copyout(m%x)
  !$acc parallel loop
  do i = 1, m%n
    m%x(i) = m%box(1)  ! error: [unattached-member] m%x
  end do
  !$acc end data
end program

!=== an update of the parent overwrites the pointer
program p
  type :: mesh
    integer :: n
    real, pointer :: x(:)
  end type
  type(mesh) :: m
  allocate(m%x(10))
  !$acc enter data copyin(m)
  !$acc enter data create(m%x)
  m%n = 5
  !$acc update device(m)  !-
  !+!$acc update device(m%n)
  !$acc parallel loop present(m)
  do i = 1, m%n
    m%x(i) = 1  ! error: [unattached-member] "overwritten"
  end do
end program

!=== OpenMP maps allocatable members with their parent
program p
  type :: mesh
    real, allocatable :: x(:)
  end type
  type(mesh) :: m
  allocate(m%x(10))
  !$omp target data map(m)
  !$omp target
  m%x(1) = 1
  !$omp end target
  print *, m%x(1)  ! error: [stale-host-read] m%x !-
  !$omp end target data
  print *, m%x(1)
end program

!=== a deep copy of an array of derived type
program p
  type :: tile
    real, allocatable :: u(:)
  end type
  type(tile) :: tiles(4)
  !$acc enter data copyin(tiles)
  do k = 1, 4
    allocate(tiles(k)%u(10))
    tiles(k)%u = k
    !$acc enter data copyin(tiles(k)%u)
  end do
  do k = 1, 4
    !$acc kernels present(tiles)
    tiles(k)%u = 2 * tiles(k)%u
    !$acc end kernels
  end do
  do k = 1, 4
    !+!$acc update self(tiles(k)%u)
    print *, tiles(k)%u  ! error: [stale-host-read] tiles%u
    !$acc exit data delete(tiles(k)%u)
    deallocate(tiles(k)%u)
  end do
end program

!=== host_data makes a call a device access
program p
  real :: a(10), b(10)
  !$acc data create(a, b)
  !$acc kernels
  a = 1
  !$acc end kernels
  !$acc host_data use_device(a, b)
  call mpi_sendrecv(a, 10, 1, 0, 0, b, 10, 1, 0, 0, 0, status, ierr)
  call show(a)  !-
  !$acc end host_data
  !+!$acc update self(b)
  print *, b  ! error: [stale-host-read]
  !$acc end data
end program
subroutine show(x)
  real :: x(10)
  print *, x  ! error: [host-pointer-to-device]
end subroutine

!=== a device library needs device addresses
program p
  real(8) :: x(10)
  x = 1
  !$acc data copy(x)
  !+!$acc host_data use_device(x)
  call cublasDscal(10, 2d0, x, 1)  ! error: [host-pointer-to-device]
  !+!$acc end host_data
  !$acc end data
end program

!=== an assumed-size array needs bounds
subroutine clear(a, b, n)
  real :: a(n, *), b(*)
  !$omp target enter data map(to: a(:, :))  ! error: [unknown-extent] a !-
  !$omp target update to(b)  ! error: [unknown-extent] b !-
  !$omp target update to(a(:, 1:2), b(:n))
end subroutine

!=== device code calls into another file, also by way of its own
!--- main.f90
program p
  use laws
  real :: a(10)
  !$omp target teams loop
  do i = 1, 10
    a(i) = near(i)
  end do
contains
  real function near(i)
    near = far(i)  ! error: [missing-routine] far
  end function
end program
!--- laws.f90
module laws
  real, parameter :: g = 9.81
contains
  real function far(i)
    !+!$omp declare target
    far = g * i
  end function
end module

!=== a device procedure uses a module variable
module laws
  real :: g
  !+!$omp declare target(g)
contains
  real function weight(m)
    !$omp declare target
    real :: m
    weight = g * m  ! error: [missing-declare] g
  end function
end module

!=== set-up on a step that the analysis cannot count to
module clock
  integer :: step
  real :: a(10)
end module
program p
  use clock
  integer :: stage
  read *, step
  do stage = 1, 2
    if (step == 1 .and. stage == 1) then
      !$acc enter data create(a)
    end if
    !$acc update device(a)
  end do
end program

!=== a flag that defaults an optional argument
module m
contains
  subroutine work(a, on_device)
    real :: a(10)
    logical, optional :: on_device
    logical :: there
    there = .false.
    if (present(on_device)) there = on_device
    if (there) then
      !$acc update device(a)  ! error: [not-present]
    end if
  end subroutine
end module
program p
  use m
  real :: a(10)
  call work(a)
  call work(a, .false.)
  call work(a, .true.)  !-
end program

!=== a flag holds the answer of acc_is_present
program p
  use openacc
  real :: a(100)
  logical :: is_there
  a = 1
  is_there = .true. !-
  !+ is_there = acc_is_present(a)
  !$acc update self(a) if(is_there) ! error: [not-present]
end program

!=== a test of one array's presence stands for those that go with it
program p
  real :: a(100), b(100)
  a = 1
  b = 1
  call fetch(a, b)
end program
subroutine fetch(a, b)
  use openacc
  real :: a(100), b(100)
  !$acc update self(b) if(.not. acc_is_present(a)) ! error: [not-present] !-
  !+ !$acc update self(a, b) if(acc_is_present(a))
end subroutine

!=== a member keeps the answer of acc_is_present for later
module m
  use openacc
  type :: exchange
    logical :: is_on_device = .false.
  end type
  type(exchange) :: halo
contains
  subroutine prepare(v)
    real :: v(100)
    halo%is_on_device = acc_is_present(v)
  end subroutine
  subroutine send(w)
    real :: w(100)
    if (halo%is_on_device) then
      !$acc update self(w)
    end if
  end subroutine
end module
program p
  use m
  real :: a(100), b(100)
  a = 1
  b = 1
  call prepare(a)
  call send(b)
end program

!=== an update under acc_is_present, of data that only unseen code could have mapped
program p
  use openacc
  real :: a(100)
  call unseen(a)
  !$acc enter data create(a) !-
  a = 1
  !$acc update self(a) if(acc_is_present(a)) ! warning: [lost-host-write]
  print *, a
end program

!=== a path on which the host has written an unallocated array cannot run
program p
  real, allocatable :: z(:)
  logical :: is_wanted
  read *, is_wanted
  if (is_wanted) then
    allocate(z(100))
    !$acc enter data create(z)
  end if
  !+ z(:) = 1
  !$acc update device(z) ! error: [not-present]
end program

!=== a snippet with no end is no program
real :: phi(9)
!$acc update self(phi) ! error: [not-present]
print *, phi
end !-

!=== a table notes which arrays had to be mapped
module m
  use openacc
  logical :: was_mapped(9)
contains
  subroutine prepare(v, id)
    real :: v(100)
    if (.not. acc_is_present(v)) then
      was_mapped(id) = .true.
      !$acc enter data copyin(v)
    end if
  end subroutine
  subroutine send(w, id)
    real :: w(100)
    if (was_mapped(id)) then
      !$acc update device(w)
    end if
  end subroutine
end module
program p
  use m
  real :: b(100)
  b = 1
  call send(b, 2)
end program

!=== a test of one array does not excuse a local that nothing maps
program p
  use openacc
  real :: a(100), b(100)
  a = 1
  b = 1
  !$acc enter data copyin(a)
  !+ !$acc enter data copyin(b)
  if (acc_is_present(a)) then
    !$acc update device(b) ! error: [not-present]
  end if
end program
