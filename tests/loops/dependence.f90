subroutine proven(n, a, b, u)
  real :: a(n), b(n), u(n, n)
  !$acc parallel loop
  do i = 3, n
    a(i) = a(i - 2) + 1  ! error: [loop-carried-dependence] a "`a(i - 2)` reads in a later iteration (distance 2)"
  end do
  !$omp target teams distribute parallel do
  do i = 1, n
    if (i < n) a(i) = a(i + 1)  ! error: [loop-carried-dependence] a "earlier"
  end do
  !$acc parallel loop
  do i = 1, n
    a(i) = a(n + 1 - i)  ! error: [loop-carried-dependence] a "no fixed distance"
  end do
  !$acc parallel loop
  do i = 1, n
    a(i) = a(i) / a(1)  ! error: [loop-carried-dependence] a
  end do
  !$acc parallel loop collapse(2)
  do j = 1, n
    do i = 1, n
      u(i, j) = u(j, i)  ! error: [loop-carried-dependence] u
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    do j = 1, i - 1
      a(i) = a(i) - u(i, j) * a(j)  ! error: [loop-carried-dependence] a
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    running = running + a(i)  ! error: [loop-carried-dependence] running
    b(i) = running
  end do
  !$acc parallel loop
  do i = 1, n - 1
    a(i) = a(i) - b(i)  ! error: [loop-carried-dependence] a
    a(i + 1) = a(i + 1) + b(i)
  end do
  !$acc parallel loop gang
  do j = 2, n
    u(:, j) = u(:, j - 1)  ! error: [loop-carried-dependence] u
  end do
  !$acc kernels loop independent
  do i = 1, n
    left = max(i - 1, 1)
    a(i) = a(left)  ! error: [loop-carried-dependence] a
  end do
  !$acc parallel loop collapse(2)
  do j = 1, n
    do i = 2, m
      a(i + (j - 1) * m) = a(i - 1 + (j - 1) * m)  ! error: [loop-carried-dependence] a "over `i`"
    end do
  end do
  !$omp target teams distribute parallel do collapse(2)
  do i = 1, n
    do k = 2, n
      u(i, k) = u(i, k - 1)  ! error: [loop-carried-dependence] u "over `k`"
    end do
  end do
end subroutine

subroutine apart(n, m, k, colour, a, u, mask)
  integer :: colour
  real :: a(2 * n), u(n, n)
  logical :: mask(n)
  !$acc parallel loop
  do i = 2, n - 1, 2
    a(i) = a(i - 1) + a(i + 1)
  end do
  !$acc parallel loop collapse(2)
  do j = 2, n - 1
    do i = 2, n - 1
      if (mod(i + j, 2) == colour) u(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)
    end do
  end do
  !$acc parallel loop gang
  do j = 2, n - 1
    !$acc loop vector
    do i = 2 + mod(j + colour, 2), n - 1, 2
      u(i, j) = u(i - 1, j) + u(i, j - 1)
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    a(i + n) = a(i)
  end do
  !$acc parallel loop
  do i = 1, n
    a(i + m) = a(i)
  end do
  !$acc parallel loop
  do i = 1, n / 2
    a(i) = a(n + 1 - i)
  end do
  !$acc parallel loop
  do j = 1, n
    do i = j + 1, n
      u(i, j) = u(j, i)
    end do
  end do
  !$acc parallel loop
  do j = 1, n
    if (j /= k) u(:, j) = u(:, j) - u(:, k)
  end do
  !$acc parallel loop
  do i = 2, n
    if (mask(i)) a(i) = a(i - 1)
  end do
  !$acc parallel loop
  do i = 1, n
    !$acc loop seq
    do j = 2, n
      u(i, j) = u(i, j - 1)
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    do j = 1, m
      a(3 * i + j) = a(3 * i + j) + 1
    end do
  end do
  !$acc parallel loop auto
  do i = 2, n
    a(i) = a(i - 1)
  end do
  !$acc parallel loop
  do i = 1, n
    a(i) = 0
    a(i + 1) = 0
  end do
  !$omp target simd safelen(4)
  do i = 5, 100
    a(i) = a(i - 4)
  end do
end subroutine

subroutine barriers(n, a, b, order)
  real :: a(n), b(n)
  integer :: order(n)
  !$acc parallel copyin(a) copyout(b)
  !$acc loop gang vector
  do i = 1, n
    a(i) = 2 * a(i)
  end do
  !$acc loop gang vector
  do i = 1, n
    b(i) = a(n + 1 - i)  ! warning: [missing-barrier] a
  end do
  !$acc end parallel
  !$acc parallel
  !$acc loop
  do i = 2, n - 1
    b(i) = a(i - 1) + a(i + 1)
  end do
  !$acc loop
  do i = 2, n - 1
    a(i) = b(i)  ! warning: [missing-barrier] a "overwrites"
  end do
  !$acc end parallel
  !$omp target teams
  !$omp distribute parallel do
  do i = 1, n
    a(i) = i
  end do
  !$omp distribute parallel do
  do i = 1, n
    b(i) = a(order(i))  ! warning: [missing-barrier] a
  end do
  !$omp end target teams
  !$acc parallel
  !$acc loop reduction(+:s)
  do i = 1, n
    s = s + a(i)
  end do
  !$acc loop
  do i = 1, n
    b(i) = a(i) / s  ! warning: [missing-barrier] s
  end do
  !$acc end parallel
  !$acc parallel
  !$acc loop
  do i = 1, n
    a(i) = i
  end do
  !$acc loop
  do j = 1, n
    b(j) = a(j)
  end do
  !$acc end parallel
  !$acc parallel num_gangs(1)
  !$acc loop gang vector
  do i = 1, n
    a(i) = i
  end do
  !$acc loop gang vector
  do i = 2, n
    b(i) = a(i - 1)
  end do
  !$acc end parallel
  !$acc kernels
  do i = 1, n
    a(i) = i
  end do
  do i = 2, n
    b(i) = a(i - 1)
  end do
  !$acc end kernels
end subroutine

subroutine flattened_rows(nx, ny, u)
  real :: u(nx * ny)
  !$acc parallel loop collapse(2)
  do j = 2, ny
    do i = 1, nx
      l = i + (j - 1) * nx
      u(l) = u(l - nx)  ! error: [loop-carried-dependence] u
    end do
  end do
end subroutine

subroutine assigned_offsets(x)
  real :: x(1000)
  lag = 2
  !$acc parallel loop
  do i = 1, 500
    x(i + lag) = x(i)  ! error: [loop-carried-dependence] x "distance 2"
  end do
  lag = 500
  !$acc parallel loop
  do i = 1, 500
    x(i + lag) = x(i)
  end do
end subroutine

subroutine thresholds(n, x, h, colour)
  real :: x(n), h(n)
  integer :: colour(n)
  !$acc parallel loop
  do i = 2, n
    if (x(i) < x(i - 1)) x(i) = x(i - 1)  ! error: [loop-carried-dependence] x "take this branch"
  end do
  !$acc parallel loop
  do i = 2, n
    if (h(i) <= 0 .and. h(i - 1) > 0) x(i) = x(i - 1)
  end do
  !$acc parallel loop
  do i = 2, n
    if (colour(i) > 0) x(i) = x(i - 1)
  end do
end subroutine

subroutine running_total(n, x, y, total)
  real :: x(n), y(n)
  !$acc parallel loop reduction(+:total)
  do i = 1, n
    total = total + x(i)  ! error: [loop-carried-dependence] total
    y(i) = total
  end do
end subroutine

subroutine passes(n, a, x, y)
  real :: a(n, 11), x(n), y(n)
  !$acc parallel
  do k = 1, 10
    !$acc loop gang vector
    do i = 1, n
      a(i, k + 1) = a(n + 1 - i, k)  ! warning: [missing-barrier] a
    end do
  end do
  !$acc end parallel
  !$acc parallel
  do k = 1, 10
    !$acc loop gang vector
    do i = 1, n
      a(i, k + 1) = a(i, k)
    end do
  end do
  !$acc end parallel
  !$acc parallel
  !$acc loop gang vector
  do i = 1, n
    x(i) = i
  end do
  !$acc loop gang vector
  do i = 2, n
    y(i) = x(i - 1)  ! warning: [missing-barrier] x
  end do
  !$acc end parallel
end subroutine

subroutine periodic(n, x, y)
  real :: x(n), y(n)
  !$acc parallel loop
  do i = 1, n
    x(i) = x(mod(i, n) + 1)  ! error: [loop-carried-dependence] x
    y(i) = y(modulo(i - 2, n) + 1)  ! error: [loop-carried-dependence] y
  end do
  !$acc parallel loop
  do i = 1, n
    y(mod(i, n) + 1) = x(i)
  end do
end subroutine

subroutine box_in_a_periodic_grid(n, low, high, shift, x)
  real :: x(n)
  integer :: high, shift
  !$acc parallel loop
  do i = low, high
    k = mod(i - shift + n, n) + 1
    x(k) = x(k) + 1
  end do
end subroutine

subroutine spread_first_column(n, u, v)
  real :: u(n, n), v(n, n)
  !$acc parallel loop collapse(2)
  do j = 1, n
    do i = 1, n
      u(i, j) = u(1, 1)
      v(i, j) = 2 * v(1, 1) ! error: [loop-carried-dependence] v
    end do
  end do
end subroutine
