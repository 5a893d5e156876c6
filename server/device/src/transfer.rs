//! The cost of moving arrays between host and GPU. Every figure here is assumed, and must be shown as such.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    pub to_device_bytes: u64,
    pub to_host_bytes: u64,
    /// One for each array and direction.
    pub copies: u32,
}

impl Transfers {
    /// As measured for ordinary, pageable arrays on an H100 behind PCIe 5.
    const TO_DEVICE_GBS: f64 = 5.0;
    const TO_HOST_GBS: f64 = 12.0;
    /// The least that a copy takes, however small.
    const LATENCY_US: f64 = 7.0;

    pub fn assumed_us(&self) -> f64 {
        f64::from(self.copies) * Self::LATENCY_US
            + self.to_device_bytes as f64 / (Self::TO_DEVICE_GBS * 1e3)
            + self.to_host_bytes as f64 / (Self::TO_HOST_GBS * 1e3)
    }

    /// The label that goes with [`Transfers::assumed_us`].
    pub fn assumption() -> String {
        format!(
            "assumed: {} GB/s to the GPU, {} GB/s back, {} µs a copy",
            Self::TO_DEVICE_GBS,
            Self::TO_HOST_GBS,
            Self::LATENCY_US
        )
    }
}
