//! Whether a loop with no directive is worth offloading.

use fortwarp_device::{LAUNCH_US, Transfers, units};
use fortwarp_ide::kernels::Planned;
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::scalars::exposed_reads;
use serde::Serialize;

/// One core of a host, for judging whether a loop is worth offloading.
const HOST_GBS: f64 = 12.0;
const HOST_GFLOPS: f64 = 6.0;

/// For a loop with no directive. The times are assumed, from typical rates.
#[derive(Clone, Debug, Serialize)]
pub struct Offload {
    pub to_device_bytes: u64,
    pub to_host_bytes: u64,
    pub assumed_transfer_us: f64,
    pub assumed_host_us: f64,
}

impl Offload {
    pub fn of(planned: &Planned, translation: &Translation) -> Self {
        let (kernel, sizes) = (&planned.plan.kernel, &planned.plan.sizes);
        let (read, mut transfers) = (exposed_reads(&kernel.body), Transfers::default());
        for (buffer, id) in
            translation.job.buffers.iter().zip(&translation.variables).filter(|(_, id)| kernel[**id].path().is_some())
        {
            let directions = [
                (read.contains_key(id), &mut transfers.to_device_bytes),
                (buffer.written, &mut transfers.to_host_bytes),
            ];
            for (_, bytes) in directions.into_iter().filter(|(is_copied, _)| *is_copied) {
                *bytes += buffer.bytes();
                transfers.copies += 1;
            }
        }
        Self {
            to_device_bytes: transfers.to_device_bytes,
            to_host_bytes: transfers.to_host_bytes,
            assumed_transfer_us: transfers.assumed_us(),
            assumed_host_us: (sizes.bytes_moved as f64 / HOST_GBS).max(sizes.flops.iter().sum::<f64>() / HOST_GFLOPS)
                / 1e3,
        }
    }

    /// `kernel_us` is the kernel's measured time.
    pub fn lines(&self, kernel_us: Option<f64>) -> Vec<String> {
        let (up, down) = (units::bytes(self.to_device_bytes), units::bytes(self.to_host_bytes));
        let mut lines = vec![
            format!(
                "moving {up} up and {down} down takes {}, {}",
                units::time(self.assumed_transfer_us),
                Transfers::assumption()
            ),
            format!(
                "the host takes {}, assumed at {HOST_GBS} GB/s and {HOST_GFLOPS} GFLOP/s for one core",
                units::time(self.assumed_host_us)
            ),
        ];
        lines.extend(kernel_us.map(|kernel_us| {
            let resident = kernel_us + LAUNCH_US;
            match self.assumed_host_us {
                host if host > resident + self.assumed_transfer_us => "so it pays even with the copies",
                host if host > resident => "so it pays only if the data stays on the device",
                _ => "so it does not pay, unless it saves copies of data that is on the device anyway",
            }
            .to_owned()
        }));
        lines
    }
}
