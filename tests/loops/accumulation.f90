subroutine openacc_sums(n, u, total, sums, bin, top)
  type ledger
    real :: mass
  end type
  type(ledger) :: book
  real :: u(n, n), sums(n)
  integer :: bin(n)
  !$acc parallel loop
  do i = 1, n
    total = total + u(i, 1)  ! warning: [missing-reduction] total
    if (u(i, 1) > top) top = u(i, 1)  ! warning: [missing-reduction] top
    book%mass = book%mass + u(i, 1)  ! error: [missing-reduction] book%mass
  end do
  !$acc parallel loop gang
  do j = 1, n
    s = 0
    !$acc loop vector
    do i = 1, n
      s = s + u(i, j)  ! warning: [missing-reduction] s
      sums(j) = sums(j) + u(i, j)  ! error: [missing-reduction] sums
    end do
    u(1, j) = s
  end do
  !$acc parallel loop gang
  do j = 1, n
    !$acc loop vector reduction(+:total)
    do i = 1, n
      total = total + u(i, j)  ! warning: [missing-reduction] total
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    s = 0
    do j = 1, n
      s = s + u(i, j)
    end do
    sums(i) = s
  end do
  !$acc kernels loop independent
  do i = 1, n
    total = total + u(i, 1)
  end do
  !$acc parallel reduction(+:total)
  !$acc loop
  do i = 1, n
    total = total + u(i, 1)
  end do
  !$acc end parallel
  !$acc parallel loop
  do i = 1, n
    if (u(i, 1) > 0) sums(1) = max(sums(1), u(i, 1))  ! error: [missing-reduction] sums
  end do
  !$acc parallel loop
  do i = 1, n
    if (i == 1) sums(1) = sums(1) + 1
    if (i == n) total = total + 1
  end do
  !$acc parallel loop collapse(2)
  do j = 1, n
    do i = 1, n
      sums(i) = sums(i) + u(i, j)  ! error: [missing-reduction] sums "over `j`"
    end do
  end do
  !$acc parallel loop collapse(2) reduction(+:sums)
  do j = 1, n
    do i = 1, n
      sums(i) = sums(i) + u(i, j)
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    sums(mod(i, 4) + 1) = sums(mod(i, 4) + 1) + u(i, 1)  ! error: [missing-reduction] sums
  end do
  !$acc parallel
  sums(1) = sums(1) + 1  ! error: [missing-reduction] sums "gangs"
  !$acc loop gang vector
  do i = 1, n
    u(i, 1) = 0
  end do
  !$acc end parallel
end subroutine

subroutine openmp_sums(n, u, total)
  real :: u(n, n)
  !$omp target teams loop map(tofrom: total)
  do i = 1, n
    total = total + u(i, 1)  ! error: [missing-reduction] total
  end do
  !$omp target teams distribute reduction(+:total)
  do j = 1, n
    !$omp parallel do
    do i = 1, n
      total = total + u(i, j)  ! error: [missing-reduction] total
    end do
  end do
  !$omp target teams map(tofrom: total)
  !$omp distribute parallel do reduction(+:total)
  do i = 1, n
    total = total + u(i, 1)  ! error: [missing-reduction] total
  end do
  !$omp end target teams
  !$omp target teams reduction(+:total)
  !$omp distribute
  do j = 1, n
    !$omp parallel do reduction(+:total)
    do i = 1, n
      total = total + u(i, j)
    end do
  end do
  !$omp end target teams
  !$omp target teams distribute parallel do map(tofrom: total)
  do i = 1, n
    !$omp atomic
    total = total + u(i, 1)
  end do
  !$omp target parallel do map(tofrom: total)
  do i = 1, 100
    !$omp critical
    total = total + u(i, 1)
    !$omp end critical
  end do
  !$omp target teams distribute parallel do map(tofrom: total)
  do i = 1, 100
    !$omp critical
    total = total + u(i, 1)  ! error: [missing-reduction] total
    !$omp end critical
  end do
end subroutine

subroutine scatters(n, cell, start, q, rho)
  integer :: cell(n), start(n + 1)
  real :: q(n), rho(n)
  !$acc parallel loop
  do i = 1, n
    k = int(q(i) * n) + 1
    rho(k) = rho(k) + 1  ! hint: [unprotected-scatter] rho
  end do
  !$omp target teams distribute parallel do
  do i = 1, n
    do k = start(i), start(i + 1) - 1
      rho(cell(k)) = rho(cell(k)) - q(i)  ! hint: [unprotected-scatter] rho
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    do k = start(i), start(i + 1) - 1
      rho(k) = rho(k) + q(i)
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    rho(cell(i)) = q(i)
  end do
  !$acc parallel loop
  do i = 1, n
    rho(i) = rho(i) + q(cell(i))
  end do
end subroutine

subroutine quotient(n, x, scale)
  real :: x(n)
  !$omp target teams distribute parallel do map(scale)
  do i = 1, n
    scale = scale / x(i)  ! error: [missing-reduction] scale
  end do
end subroutine
