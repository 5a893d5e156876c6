//! The analyses make very many small allocations on several threads, at which glibc's allocator is slow.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod chosen {
    #[global_allocator]
    static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

    /// With one arena, any thread reuses what another has freed, which saves a large workspace a fifth of its memory.
    // SAFETY: jemalloc declares this symbol weak, as a pointer to a C string, for programs to define.
    #[allow(unsafe_code)]
    #[unsafe(export_name = "_rjem_malloc_conf")]
    static OPTIONS: &u8 = &c"narenas:1,dirty_decay_ms:1000".to_bytes_with_nul()[0];
}

/// jemalloc fixes the page size when it is built, and that of an ARM login node may not be that of its compute nodes.
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
