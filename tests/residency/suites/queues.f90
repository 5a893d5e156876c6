!=== an update is queued, and the wait lies in another procedure
subroutine finish(q)
  integer :: q
  !$acc wait(q)
end subroutine
program p
  real :: a(10)
  !$acc data create(a)
  !$acc kernels async(1)
  a = 1
  !$acc end kernels
  !$acc update self(a) async(1)
  call finish(2)  !-
  !+call finish(1)
  print *, a  ! error: [missing-wait]
  !$acc end data
end program

!=== a wait with async does not block the host
program p
  real :: a(10)
  !$acc kernels copyout(a) async(1)
  a = 1
  !$acc end kernels
  !$acc wait(1) async(2)
  !+!$acc wait(2)
  print *, a  ! error: [missing-wait]
end program

!=== bare async is a queue of its own, and reads do not race
program p
  real :: a(10), b(10), c(10)
  a = 1
  !$acc data copyin(a) create(b, c)
  !$acc kernels async
  b = a
  !$acc end kernels
  !$acc kernels async(1)
  c = a
  !$acc end kernels
  !$acc kernels async(1)  ! error: [queue-race] b !-
  !+!$acc kernels async(1) wait
  c = b
  !$acc end kernels
  !$acc wait
  !$acc end data
end program

!=== queues from variables, on disjoint sections
program p
  real :: a(100)
  integer :: left, right
  left = 1
  right = 2
  !$acc data copyout(a)
  !$acc kernels async(left)
  a(1:50) = 1
  !$acc end kernels
  !$acc kernels async(right)  ! error: [queue-race]
  a(50:100) = 2  !-
  !+a(51:100) = 2
  !$acc end kernels
  !$acc wait
  !$acc end data
end program

!=== a pipeline over slabs
program p
  real :: a(10, 8)
  a = 0
  !$acc data create(a)
  do k = 1, 8
    !$acc update device(a(:, k)) async(mod(k, 2))
    !$acc kernels async(mod(k, 2))
    a(:, k) = a(:, k) + 1
    !$acc end kernels
    !$acc update self(a(:, k)) async(mod(k, 2))
  end do
  !+!$acc wait
  print *, a  ! error: [missing-wait]
  !$acc end data
end program

!=== synchronous work does not wait, and neither does the end of a region
program p
  real :: a(10), b(10)
  !$acc data copyout(a, b)
  !$acc kernels async(1)
  a = 1
  !$acc end kernels
  !+!$acc wait(1)
  !$acc update self(a)  ! error: [missing-wait] a
  !$acc kernels async(1)
  b = 1
  !$acc end kernels
  !+call acc_wait_all()
  !$acc end data  ! error: [missing-wait] b
end program

!=== a queued reduction, and a buffer that is still being sent
program p
  real :: a(10)
  a = 1
  s = 0
  !$acc enter data copyin(a) async(1)
  !$acc parallel loop reduction(+:s) async(1)
  do i = 1, 10
    s = s + a(i)
  end do
  !+!$acc wait
  print *, s  ! error: [missing-wait] s
  a = 2  ! error: [missing-wait] a
end program

!=== MPI on the device does not know of queues
program p
  real :: a(10)
  !$acc data create(a)
  !$acc kernels async(3)
  a = 1
  !$acc end kernels
  !+!$acc wait(3)
  !$acc host_data use_device(a)
  call mpi_send(a, 10, 1, 0, 0, 0, ierr)  ! error: [missing-wait]
  !$acc end host_data
  !$acc end data
end program

!=== a queue that cannot be told from the one awaited
subroutine run(a, q, r)
  real :: a(10)
  integer :: q, r
  !$acc update self(a) async(q)
  !$acc wait(r)
  print *, a
end subroutine

!=== nowait regions are ordered only by depend
program p
  real :: a(10), b(10)
  !$omp target data map(from: a, b)
  !$omp target nowait depend(out: a)
  a = 1
  !$omp end target
  !$omp target nowait depend(out: b)  ! error: [queue-race] a !-
  !+!$omp target nowait depend(in: a) depend(out: b)
  b = a
  !$omp end target
  !$omp target update from(b) depend(in: b)
  print *, b
  !$omp taskwait
  !$omp end target data
end program

!=== nothing is claimed about the order of host tasks
program p
  real :: a(10)
  !$omp target data map(from: a)
  !$omp parallel
  !$omp single
  !$omp task depend(in: a)
  print *, a
  !$omp end task
  !$omp task depend(out: a)
  !$omp target
  a = 1
  !$omp end target
  !+!$omp target update from(a)
  print *, a  ! error: [stale-host-read]
  !$omp end task
  !$omp end single
  !$omp end parallel
  !$omp end target data
end program

!=== a queue waits for itself
subroutine run(a, q)
  real :: a(10)
  integer :: q
  !$acc update device(a) async(q) wait(1, q)  ! hint: [redundant-wait]
  !$acc wait(1) async(2)
end subroutine

!=== only the last queue of a loop is awaited
program p
  real :: u(100,4)
  !$acc data create(u)
  do k = 1, 4
    !$acc parallel loop async(k)
    do i = 1, 100
      u(i,k) = k
    end do
  end do
  !$acc wait(4)
  !+ !$acc wait
  !$acc update self(u) ! error: [missing-wait]
  print *, u
  !$acc end data
end program

!=== the passes of a loop share a buffer across their queues
program p
  real :: w(100), u(100, 4)
  !$acc data create(w) copyout(u)
  do k = 1, 4
    !$acc kernels async(k) ! error: [queue-race]
    w = k
    u(:, k) = w
    !$acc end kernels
    !+ !$acc wait(k)
  end do
  !$acc wait
  !$acc end data
  print *, u
end program

!=== the program moves the default queue
program p
  real :: a(100)
  a = 0
  !+ call acc_set_default_async(3)
  !$acc data copy(a)
  !$acc kernels async
  a = a + 1
  !$acc end kernels
  !$acc wait(3)
  !$acc end data ! error: [missing-wait]
  print *, a
end program

!=== the host may read what a queued kernel only reads through an implicit copy
subroutine s(a, k)
  real :: a(100)
  integer :: steps(4)
  steps = [1, 2, 3, 4]
  !$acc kernels present(a) async(1)
  a = a * steps(k)
  steps = 0 !-
  !$acc end kernels
  print *, steps(k) ! error: [missing-wait]
  !$acc wait
end subroutine

!=== work that a callee queues and runs into is its own fault, though other calls are fine
subroutine bound(a)
  real :: a(100)
  !$acc data copy(a)
  !$acc kernels async(1)
  a = a + 1
  !$acc end kernels
  !+ !$acc wait(1)
  !$acc end data ! error: [missing-wait]
end subroutine
program p
  real :: x(100)
  x = 1
  !$acc data copy(x)
  call bound(x)
  !$acc wait
  !$acc end data
  call bound(x)
  print *, x
end program
