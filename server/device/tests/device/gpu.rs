use fortwarp_device::{DeviceProperties, Gpu, Transfers, units};

#[test]
fn every_listed_name_resolves_in_any_spelling() {
    for name in Gpu::names() {
        assert_eq!(Gpu::named(&name.to_uppercase().replace('-', " ")), Ok(Gpu::named(&name).unwrap()));
    }
    assert_eq!(Gpu::named("cc80"), Gpu::named("sm_80"));
    assert_eq!(Gpu::named("sm_90a").unwrap().architecture.to_string(), "sm_90");
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    let error = Gpu::named("gh20").unwrap_err().to_string();
    assert!(error.starts_with("unknown GPU `gh20` (did you mean `gh200`?); choose from v100, "), "{error}");
    assert_eq!(Gpu::named("radeon").unwrap_err().nearest, None);
    assert!(Gpu::named("sm_35").is_err());
}

#[test]
fn an_attached_h100_has_the_rates_of_the_table() {
    let listed = Gpu::named("h100").unwrap();
    let attached = Gpu::attached(DeviceProperties {
        name: "NVIDIA H100 80GB HBM3".into(),
        architecture: listed.architecture,
        limits: listed.limits,
        sms: 132,
        l2_bytes: 50 << 20,
        memory_bytes: 80 << 30,
        clock_khz: 1_980_000,
        memory_clock_khz: 2_619_000,
        memory_bus_bits: 5120,
        fp32_to_fp64_ratio: 2,
    });
    let (listed, attached) = (listed.card.unwrap(), attached.card.unwrap());
    assert!((attached.bandwidth_gbs / listed.bandwidth_gbs - 1.0).abs() < 0.01);
    assert!((attached.fp64_gflops / listed.fp64_gflops - 1.0).abs() < 0.01);
}

#[test]
fn transfers_cost_latency_plus_bytes() {
    let transfers = Transfers { to_device_bytes: 5_000_000, to_host_bytes: 12_000_000, copies: 2 };
    assert_eq!(transfers.assumed_us(), 2014.0);
    assert!(Transfers::assumption().starts_with("assumed"));
}

#[test]
fn quantities_have_three_digits() {
    assert_eq!([999, 999_600, 3_221_225_472].map(units::bytes), ["999 B", "1.00 MB", "3.22 GB"]);
    assert_eq!([1.5, 137.2, 16_308.0, 2e9].map(units::time), ["1.50 µs", "137 µs", "16.3 ms", "2000 s"]);
    assert_eq!([0, 128, 36_480, 1_000_000].map(units::grouped), ["0", "128", "36,480", "1,000,000"]);
}
