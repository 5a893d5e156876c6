subroutine strides(n, a, b, c, v, x)
  real :: a(n, n), b(n, n), c(n, n), v(3, n), x(n * n)
  !$omp target teams distribute parallel do collapse(2)  ! warning: [uncoalesced-access] "`j` strides through `a`, `b`"
  do i = 1, n
    do j = 1, n
      a(i, j) = b(i, j)
    end do
  end do
  !$acc parallel loop gang vector  ! warning: [uncoalesced-access] "cannot be interchanged"
  do j = 1, n
    !$acc loop seq
    do i = 2, n
      a(i, j) = a(i - 1, j)
    end do
  end do
  !$acc parallel loop collapse(2)  ! warning: [uncoalesced-access] x
  do i = 1, n
    do j = 1, n
      x(i + (j - 1) * n) = 0
    end do
  end do
  !$acc parallel loop collapse(2)  ! warning: [uncoalesced-access]
  do i = 1, n
    do j = 1, n
      s = 0
      do k = 1, n
        s = s + a(i, k) * b(k, j)
      end do
      c(i, j) = s
    end do
  end do
  !$acc parallel loop collapse(2)
  do j = 1, n
    do i = 1, n
      a(i, j) = b(j, i)
    end do
  end do
  !$acc parallel loop gang vector
  do i = 1, n
    do k = 1, 3
      v(k, i) = 2 * v(k, i)
    end do
    v(:, i) = 0
  end do
  !$acc parallel loop
  do j = 1, n
    a(1, j) = a(2, j)
  end do
  !$acc parallel loop
  do j = 1, n
    do i = 1, n
      a(i, j) = b(i, j)
    end do
  end do
end subroutine

subroutine idle(n, a, q)
  real :: a(n), q(1000, 1000, 4)
  !$acc parallel  ! warning: [low-parallelism] "no `loop`"
  do i = 1, n
    a(i) = 0
  end do
  !$acc end parallel
  !$omp target parallel do  ! warning: [low-parallelism] "no `teams`"
  do i = 1, n
    a(i) = 0
  end do
  !$omp end target parallel do
  !$omp target  ! warning: [low-parallelism] "no `teams`"
  do i = 1, n
    t = a(i)
    a(i) = t * t
  end do
  !$omp end target
  !$acc parallel loop vector  ! warning: [low-parallelism] "`gang`"
  do i = 1, n
    a(i) = 0
  end do
  !$acc parallel loop num_gangs(5)  ! warning: [low-parallelism] "5 blocks"
  do i = 1, n
    a(i) = 0
  end do
  !$omp target teams distribute  ! warning: [low-parallelism] "4 blocks"
  do m = 1, 4
    !$omp parallel do collapse(2)
    do j = 1, 1000
      do i = 1, 1000
        q(i, j, m) = 0
      end do
    end do
  end do
  !$acc parallel loop gang
  do j = 1, n
    !$acc loop vector
    do i = 1, 1000
      q(i, j, 1) = 0
    end do
  end do
  !$acc parallel loop gang
  do m = 1, 4
    !$acc loop vector
    do i = 1, 1000
      q(i, 1, m) = 0
    end do
  end do
  !$acc serial
  do i = 1, n
    a(i) = 0
  end do
  !$acc end serial
  !$acc parallel loop seq
  do i = 1, n
    a(i) = 0
  end do
  !$acc parallel
  do i = 1, 3
    a(i) = 0
  end do
  !$acc end parallel
end subroutine

subroutine unproven(n, a, u, p, q, order)
  real :: a(n), u(n, n), w(3)
  real, pointer :: p(:), q(:)
  integer :: order(n)
  !$acc kernels
  do j = 1, n  ! warning: [serial-kernel] w
    do i = 1, n
      w(1) = u(i, j)
      u(i, j) = w(1)**2
    end do
  end do
  do i = 1, n  ! warning: [serial-kernel] p "same memory"
    p(i) = q(i)
  end do
  do i = 2, n  ! warning: [serial-kernel] a
    a(i) = a(i - 1)
  end do
  do i = 1, n
    t = a(i)
    s = s + t
    do j = 2, n
      u(i, j) = u(i, j - 1)
    end do
  end do
  !$acc loop seq
  do i = 2, n
    a(i) = a(i - 1)
  end do
  !$acc loop independent
  do i = 1, n
    a(order(i)) = i
  end do
  !$acc end kernels
end subroutine

subroutine column_sweeps(n, nz, q)
  real :: q(n, nz), column(nz)
  !$acc parallel loop private(column)
  do i = 1, n
    column(1) = q(i, 1)
    do k = 2, nz
      column(k) = column(k - 1) + q(i, k)
    end do
    do k = 1, nz
      q(i, k) = column(k) / column(nz)
    end do
  end do
end subroutine

!=== a loop over the second subscript only strides less
subroutine s(r, n)
  real :: r(3, n, n)
  !$acc parallel loop gang vector  ! warning: [uncoalesced-access] r "`j` strides less"
  do k = 1, n
    !$acc loop seq
    do j = 1, n
      r(1, j, k) = 0
    end do
  end do
end subroutine
