!=== the host changes a source once the time has come
program p
  real :: u(100), s(100), t
  u = 0; s = 0; t = 0
  !$acc data copy(u) copyin(s)
  do while (t < 10)
    if (t > 5) then
      s = 1
      !+ !$acc update device(s)
    end if
    !$acc parallel loop
    do i = 1, 100
      u(i) = u(i) + s(i) ! error: [stale-device-read]
    end do
    t = t + 0.1
  end do
  !$acc end data
  print *, u
end program

!=== a callee clips values on a condition of its own
subroutine limit(s, t)
  real :: s(100), t
  if (t > 5) then
    s = 1
    !+ !$acc update device(s)
  end if
end subroutine
program p
  real :: u(100), s(100), t
  u = 0; s = 0; t = 0
  !$acc data copy(u) copyin(s)
  do k = 1, 100
    call limit(s, t)
    !$acc parallel loop
    do i = 1, 100
      u(i) = u(i) + s(i) ! error: [stale-device-read]
    end do
    t = t + 0.1
  end do
  !$acc end data
  print *, u
end program

!=== a change is noted in a flag, and uploaded later
program p
  real :: u(100), s(100), t
  logical :: dirty
  u = 0; s = 0; t = 0
  !$acc data copy(u) copyin(s)
  do k = 1, 100
    dirty = .false.
    if (t > 5) then
      s = 1
      dirty = .true.
    end if
    if (dirty) then
      !$acc update device(s)
    end if
    !$acc parallel loop
    do i = 1, 100
      u(i) = u(i) + s(i)
    end do
    t = t + 0.1
  end do
  !$acc end data
  print *, u
end program

!=== an early exit skips the copy back
program p
  real :: u(100), e
  u = 1
  !$acc enter data copyin(u)
  do k = 1, 100
    e = 0
    !$acc parallel loop reduction(+:e)
    do i = 1, 100
      u(i) = u(i) / 2
      e = e + u(i)
    end do
    !+ !$acc update self(u)
    if (e < 1e-3) exit
    !$acc update self(u)
  end do
  print *, u ! error: [stale-host-read]
end program

!=== an early return leaves a local array mapped
subroutine work(e)
  real :: w(100), e
  !$acc enter data create(w) ! warning: [freed-while-present]
  !$acc parallel loop reduction(+:e)
  do i = 1, 100
    w(i) = i
    e = e + w(i)
  end do
  if (e > 10) then
    !+ !$acc exit data delete(w)
    return
  end if
  !$acc exit data delete(w)
end subroutine
program p
  e = 0
  call work(e)
end program

!=== a step counter of a while loop
program p
  real :: u(100), s(100)
  u = 0; s = 0; k = 0
  !$acc data copy(u) copyin(s)
  do while (k < 100)
    k = k + 1
    if (k == 50) then
      s = 1
      !+ !$acc update device(s)
    end if
    !$acc parallel loop
    do i = 1, 100
      u(i) = u(i) + s(i) ! error: [stale-device-read]
    end do
  end do
  !$acc end data
  print *, u
end program

!=== the update and the output have different periods
program p
  real :: u(100)
  u = 0
  !$acc data copy(u)
  do k = 1, 100
    !$acc parallel loop
    do i = 1, 100
      u(i) = u(i) + 1
    end do
    if (mod(k, 10) == 0) then
      !$acc update self(u)
    end if
    if (mod(k, 20) == 0) print *, u
    if (mod(k, 4) == 0) print *, u ! error: [stale-host-read] !-
  end do
  !$acc end data
end program

!=== a select case picks the scheme
program p
  real :: u(100)
  character(8) :: scheme
  read *, scheme
  u = 0
  !$acc data copy(u)
  select case (scheme)
  case ('host')
    u = 2
    !+ !$acc update device(u)
  case ('fast', 'quick')
    !$acc kernels
    u = 3
    !$acc end kernels
  case default
    stop
  end select
  !$acc kernels
  u = u + 1 ! error: [stale-device-read]
  !$acc end kernels
  !$acc end data
  print *, u
end program

!=== a restart is read when a file exists
program p
  real :: u(100)
  logical :: found
  u = 0
  !$acc data copy(u)
  inquire(file='restart', exist=found)
  if (found) then
    open(1, file='restart', iostat=ios)
    if (ios == 0) then
      read(1,*) u
      !+ !$acc update device(u)
    end if
  end if
  !$acc kernels
  u = u + 1 ! error: [stale-device-read]
  !$acc end kernels
  !$acc end data
  print *, u
end program

!=== rank zero changes a table
program p
  real :: u(100)
  call mpi_comm_rank(0, me, ierr)
  u = 0
  !$acc data copy(u)
  if (me == 0) u(1) = 5
  !+ !$acc update device(u)
  !$acc kernels
  u = u + 1 ! error: [stale-device-read]
  !$acc end kernels
  !$acc end data
  print *, u
end program

!=== a saved flag maps on the first call, and the table changes later
subroutine apply(u, c)
  real :: u(100), c(100)
  logical, save :: first = .true.
  if (first) then
    !$acc enter data copyin(c)
    first = .false.
  end if
  !+ !$acc update device(c)
  !$acc kernels present(c) copy(u)
  u = u * c ! error: [stale-device-read]
  !$acc end kernels
end subroutine
program p
  real :: u(100), c(100)
  u = 1
  do k = 1, 10
    c = k
    call apply(u, c)
    print *, u
  end do
end program

!=== a mode is set two calls above its test
module m
  integer :: mode
  real :: u(100)
contains
  subroutine inner()
    if (mode == 1) then
      !$acc kernels present(u)
      u = 1
      !$acc end kernels
    else
      u = 2
    end if
  end subroutine
  subroutine outer()
    call inner()
  end subroutine
end module
program p
  use m
  mode = 2
  call outer()
  !$acc data copy(u)
  mode = 1
  call outer()
  !+ !$acc update self(u)
  print *, u ! error: [stale-host-read]
  !$acc end data
end program

!=== a loop's condition reads a device flag
program p
  logical :: done
  real :: x(100)
  x = 1
  done = .false.
  !$acc data copy(x, done)
  do while (.not. done) ! error: [stale-host-read]
    !$acc serial
    x = x / 2
    done = x(1) < 0.01
    !$acc end serial
    !+ !$acc update self(done)
  end do
  !$acc end data
end program

!=== a real argument picks the branch
subroutine scale(beta, y)
  real :: beta, y(100)
  if (beta == 0) then
    !$acc kernels present(y)
    y = 1
    !$acc end kernels
  else
    !$acc kernels present(y)
    y = beta * y ! error: [uninitialized-device-read]
    !$acc end kernels
  end if
end subroutine
program p
  real :: y(100)
  !$acc data copyout(y)
  !+ call scale(0.0, y)
  call scale(2.0, y)
  !$acc end data
  print *, y
end program

!=== a flag is made from other conditions
program p
  real :: a(100)
  logical :: dump, need
  a = 0
  !$acc data copyin(a)
  do it = 1, 100
    dump = mod(it, 10) == 0
    need = dump !-
    !+ need = dump .or. it == 1
    !$acc kernels
    a = a + 1
    !$acc end kernels
    if (need) then
      !$acc update self(a)
    end if
    if (dump) print *, a(1)
    if (it == 1) print *, a(2) ! error: [stale-host-read]
  end do
  !$acc end data
end program

!=== one rank prints on more passes than are updated
program p
  real :: a(100)
  call mpi_comm_rank(0, me, ierr)
  a = 0
  !$acc data copyin(a)
  do it = 1, 100
    !$acc kernels
    a = a + 1
    !$acc end kernels
    if (mod(it, 10) == 0) then !-
      !$acc update self(a)
    end if !-
    if (me == 0) print *, a(1) ! error: [stale-host-read]
  end do
  !$acc end data
end program

!=== a loop that converges may end on a pass with no update
program p
  real :: u(100), e
  u = 1; e = 1; it = 0
  !$acc data copyin(u) !-
  !+ !$acc data copy(u)
  do while (e > 1e-6)
    e = 0
    !$acc parallel loop reduction(max: e)
    do i = 1, 100
      u(i) = u(i) / 2
      e = max(e, u(i))
    end do
    it = it + 1
    if (mod(it, 100) == 0) then
      !$acc update self(u)
    end if
  end do
  !$acc end data
  print *, u ! error: [lost-device-write]
end program

!=== a branch that stops in a procedure of its own leads nowhere
subroutine fail()
  stop 1
end subroutine
program p
  real :: u(100)
  logical :: broken
  read *, broken
  u = 0
  !$acc data copy(u)
  if (broken) then
    u = 1
    !+ call fail()
  end if
  !$acc kernels
  u = u + 1 ! error: [stale-device-read]
  !$acc end kernels
  !$acc end data
  print *, u
end program

!=== a program asks whether the memories are separate, and relies on the answer
program p
  integer :: mark(1)
  real :: a(100), saved(100)
  read *, a
  saved = a
  mark(1) = 1
  !$acc enter data copyin(mark)
  !$acc parallel present(mark)
  mark(1) = 0
  !$acc end parallel
  !$acc kernels copyin(a)
  a = 0
  !$acc end kernels
  if (any(a /= saved)) stop 1
  if (mark(1) == 1) print *, a
end program

!=== a flag that a kernel may raise is no such question
program p
  integer :: mark
  real :: a(100)
  read *, a
  mark = 1
  !$acc parallel loop copyin(mark) !-
  !+ !$acc parallel loop copy(mark)
  do i = 1, 100
    if (a(i) > 0) mark = 0
  end do
  if (mark == 1) print *, 'none' ! error: [lost-device-write]
end program

!=== a recursive call leaves the device's results where they are
recursive subroutine halve(x, levels)
  real :: x(100)
  if (levels == 0) then
    !+ !$acc update self(x)
    return
  end if
  !$acc kernels present(x)
  x = x / 2
  !$acc end kernels
  call halve(x, levels - 1)
end subroutine
program p
  real :: a(100)
  a = 1
  !$acc data copyin(a)
  call halve(a, 4)
  print *, a ! error: [stale-host-read]
  !$acc end data
end program

!=== a helper works out from an optional argument where a kernel runs
module halo
contains
  subroutine choose(on_gpu, device)
    logical :: on_gpu
    logical, optional :: device
    on_gpu = .true.
    if (.not. present(device)) return
    if (device) then
      on_gpu = .true.
    else
      on_gpu = .false.
    end if
  end subroutine
  subroutine wrap(s, device)
    real :: s(100)
    logical, optional :: device
    logical :: on_gpu
    call choose(on_gpu, device)
    !$acc parallel loop present(s) if(on_gpu)
    do i = 1, 100
      s(i) = s(i) + 1
    end do
  end subroutine
end module
program p
  use halo
  real :: a(100), b(100)
  a = 0; b = 0
  call wrap(a, device=.false.)
  !$acc data copyin(b)
  call wrap(b)
  !+ !$acc update self(b)
  print *, b ! error: [stale-host-read]
  !$acc end data
  print *, a
end program

!=== a stop fences off what the port does not support
program p
  real :: a(100)
  logical :: radiation
  read *, radiation
  !$acc data create(a)
  !$acc kernels
  a = 1
  !$acc end kernels
  if (radiation) then
    !+ stop 'not ported'
    print *, a ! error: [stale-host-read]
  end if
  !$acc end data
end program

!=== a pointer is freed only where it is not the caller's array
subroutine work(a, own)
  real, target :: a(100)
  real, pointer :: w(:)
  logical :: own
  if (own) then
    allocate(w(100))
  else
    w => a
  end if
  !+ if (.not. associated(w, a)) deallocate(w)
  deallocate(w) ! warning: [freed-while-present] !-
end subroutine
program p
  real, target :: a(100)
  !$acc data create(a)
  call work(a, .false.)
  !$acc end data
end program

!=== a stop in no branch hides nothing
program p
  real :: a(9)
  stop 'build with MPI'
  a = 0
  !$acc data copyin(a)
  !$acc kernels
  a = a + 1
  !$acc end kernels
  print *, a ! error: [stale-host-read]
  !$acc end data
end program

!=== a label after a stop may be reached from a read
program p
  real :: a(9)
  logical :: has_input
  read *, has_input
  a = 0
  !$acc data copyin(a)
  if (has_input) then
    read (1, *, end=20) n
    stop 'too much input'
    close (1)
20  continue
    !$acc kernels
    a = a + 1
    !$acc end kernels
    print *, a ! error: [stale-host-read]
  end if
  !$acc end data
end program

!=== a flag is known after a test that stops
program p
  real :: a(9)
  logical :: gpu
  read *, gpu
  a = 0
  !+ if (.not. gpu) stop 'needs a GPU'
  if (gpu) then
    !$acc enter data copyin(a)
  end if
  !$acc kernels present(a) ! error: [not-present]
  a = a + 1
  !$acc end kernels
  !$acc exit data copyout(a)
  print *, a
end program
