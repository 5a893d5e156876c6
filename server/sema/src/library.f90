! Kinds and constants of the intrinsic modules and the usual libraries, with their values on 64-bit Linux.
module iso_fortran_env
  integer, parameter :: int8 = 1, int16 = 2, int32 = 4, int64 = 8, real16 = 2, real32 = 4, real64 = 8, real128 = 16
  integer, parameter :: logical8 = 1, logical16 = 2, logical32 = 4, logical64 = 8
  integer, parameter :: input_unit = 5, output_unit = 6, error_unit = 0, iostat_end = -1, iostat_eor = -2
  integer, parameter :: character_storage_size = 8, numeric_storage_size = 32, file_storage_size = 8
  integer, parameter :: integer_kinds(5) = [1, 2, 4, 8, 16], real_kinds(4) = [4, 8, 10, 16]
  integer, parameter :: logical_kinds(5) = [1, 2, 4, 8, 16], character_kinds(2) = [1, 4]
  type :: lock_type
  end type
  type :: event_type
  end type
  type :: team_type
  end type
end module

module iso_c_binding
  integer, parameter :: c_signed_char = 1, c_short = 2, c_int = 4, c_long = 8, c_long_long = 8, c_size_t = 8
  integer, parameter :: c_int8_t = 1, c_int16_t = 2, c_int32_t = 4, c_int64_t = 8, c_intptr_t = 8, c_ptrdiff_t = 8
  integer, parameter :: c_float = 4, c_double = 8, c_long_double = 10, c_float_complex = 4, c_double_complex = 8
  integer, parameter :: c_int_least8_t = 1, c_int_least16_t = 2, c_int_least32_t = 4, c_int_least64_t = 8
  integer, parameter :: c_int_fast8_t = 1, c_int_fast16_t = 8, c_int_fast32_t = 8, c_int_fast64_t = 8, c_intmax_t = 8
  integer, parameter :: c_bool = 1, c_char = 1, c_long_double_complex = 10
  character, parameter :: c_alert = achar(7), c_backspace = achar(8), c_horizontal_tab = achar(9)
  character, parameter :: c_vertical_tab = achar(11), c_form_feed = achar(12), c_carriage_return = achar(13)
  character, parameter :: c_null_char = achar(0), c_new_line = achar(10)
  type :: c_ptr
    integer(8), private :: address
  end type
  type :: c_funptr
    integer(8), private :: address
  end type
  type(c_ptr), parameter :: c_null_ptr = c_ptr(0)
  type(c_funptr), parameter :: c_null_funptr = c_funptr(0)
end module

module ieee_features
end module

module ieee_exceptions
end module

module ieee_arithmetic
  use ieee_exceptions
end module

module openacc_kinds
  integer, parameter :: acc_handle_kind = 4, acc_device_kind = 4
  integer, parameter :: acc_async_noval = -1, acc_async_sync = -2
end module

module openacc
  use openacc_kinds
  logical, external :: acc_is_present, acc_on_device, acc_async_test, acc_async_test_all
  integer, external :: acc_get_num_devices, acc_get_device_num, acc_get_device_type, acc_get_default_async
end module

module omp_lib_kinds
  integer, parameter :: omp_lock_kind = 4, omp_nest_lock_kind = 8, omp_sched_kind = 4
end module

module omp_lib
  use omp_lib_kinds
  integer, external :: omp_get_team_num, omp_get_num_teams, omp_get_thread_num, omp_get_num_threads
  integer, external :: omp_get_max_threads, omp_get_num_procs, omp_get_max_teams, omp_get_thread_limit
  integer, external :: omp_get_num_devices, omp_get_default_device, omp_get_initial_device, omp_get_device_num
  integer, external :: omp_target_is_present
  logical, external :: omp_is_initial_device, omp_in_parallel
end module

module cudafor
  use iso_c_binding
  integer, parameter :: cuda_stream_kind = 8, cuda_count_kind = 8, cudasuccess = 0
  type :: dim3
    integer :: x, y, z
  end type
  type :: cudaEvent
  end type
  type :: cudaDeviceProp
    character(len=256) :: name
    integer :: major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor
    integer :: maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim(3), maxGridSize(3)
    integer :: clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, ECCEnabled, computeMode, integrated
    integer :: asyncEngineCount, concurrentKernels, canMapHostMemory, unifiedAddressing, managedMemory
    integer :: cooperativeLaunch, pciBusID, pciDeviceID, pciDomainID
    integer(8) :: totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerMultiprocessor, sharedMemPerBlockOptin
  end type
  type :: c_devptr
    integer(8), private :: address
  end type
end module

module cudadevice
end module

module mpi
  integer, parameter :: mpi_address_kind = 8, mpi_offset_kind = 8, mpi_count_kind = 8, mpi_integer_kind = 4
  integer, parameter :: mpi_success = 0
end module

module mpi_f08
  use mpi
  type :: MPI_Status
    integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR
  end type
  type :: MPI_Comm
    integer :: MPI_VAL
  end type
  type :: MPI_Datatype
    integer :: MPI_VAL
  end type
  type :: MPI_File
    integer :: MPI_VAL
  end type
  type :: MPI_Group
    integer :: MPI_VAL
  end type
  type :: MPI_Info
    integer :: MPI_VAL
  end type
  type :: MPI_Op
    integer :: MPI_VAL
  end type
  type :: MPI_Request
    integer :: MPI_VAL
  end type
  type :: MPI_Win
    integer :: MPI_VAL
  end type
end module
