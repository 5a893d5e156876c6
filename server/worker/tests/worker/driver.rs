//! Drivers that are absent, old or short of something. All but the first are played by `mock_driver.c`.

use fortwarp_device::WorkerError;
use fortwarp_device::protocol::{Settings, Timings};
use fortwarp_worker::{Client, Control};

use crate::support::{MockDriver, byte_job, client, empty_kernel, skipped, worker};

/// Measuring fails, and the client can still compile.
fn failure_of(client: &Client, bytes: u64) -> WorkerError {
    let error = client.measure(&byte_job(bytes), Timings::default(), &Control::default()).unwrap_err();
    client.compile(empty_kernel(80), &Control::default()).unwrap();
    error
}

#[test]
fn no_driver() {
    let client = client(worker());
    let probe = client.probe(&Control::default()).unwrap();
    let Err(missing) = probe.driver else { return skipped("this machine has a driver") };
    assert!(missing.is_absent_gpu() && missing.message().contains("FORTWARP_LAUNCHER"));
    assert!(probe.nvrtc.is_ok());
    assert_eq!(failure_of(&client, 8), missing);
}

#[test]
fn a_driver_that_lacks_a_symbol() {
    let driver = MockDriver::without("cuGraphInstantiateWithFlags");
    let error = failure_of(&client(driver.worker()), 8);
    assert_eq!(error.to_string(), "the NVIDIA driver is too old: it lacks `cuGraphInstantiateWithFlags`");
}

#[test]
fn a_driver_that_does_not_start() {
    let driver = MockDriver::new();
    let with_status = |status| failure_of(&client(driver.worker().env("MOCK_INIT", status)), 8).to_string();
    assert_eq!(with_status("100"), "the NVIDIA driver offers no GPU: mock error (CUDA_ERROR_NO_DEVICE)");
    assert!(with_status("34").contains("a toolkit's stub"));
    assert!(with_status("abort").contains("SIGABRT"));
}

#[test]
fn a_toolkits_stub_does_not_hide_the_driver() {
    let (driver, stub) = (MockDriver::new(), MockDriver::without("cuGraphUpload"));
    let stubs = stub.path().join("stubs");
    std::fs::create_dir(&stubs).unwrap();
    std::fs::copy(stub.path().join("libcuda.so"), stubs.join("libcuda.so")).unwrap();
    let path = std::env::join_paths([&stubs, driver.path()]).unwrap();
    client(worker().env("LD_LIBRARY_PATH", path)).identify(&Control::default()).unwrap();
}

#[test]
fn a_driver_older_than_nvrtc() {
    let driver = MockDriver::new();
    let error = failure_of(&client(driver.worker().env("MOCK_VERSION", "10020")), 8).to_string();
    assert!(error.contains("is too new for a CUDA 10.2 driver"), "{error}");
}

#[test]
fn a_device_that_is_not_there() {
    let driver = MockDriver::new();
    let client = Client::new(driver.worker(), Settings { device: 3, ..Settings::default() });
    assert_eq!(failure_of(&client, 8), WorkerError::NoSuchDevice { index: 3, count: 1 });
}

#[test]
fn too_little_memory() {
    let driver = MockDriver::new();
    let client = client(driver.worker());
    let error = client.run(&byte_job(5_000_000_000), &Control::default()).unwrap_err();
    assert_eq!(error.to_string(), "too little GPU memory: 5.00 GB needed, 1.00 GB free");
    assert_eq!(client.identify(&Control::default()).unwrap().name, "Mock GPU");
}

#[test]
fn a_refusal_is_told_from_an_earlier_fault_and_frees_nothing_that_is_in_use() {
    let (driver, mut job) = (MockDriver::new(), byte_job(8));
    job.launches[0].dynamic_shared_bytes = 16;
    let with_status = |status| client(driver.worker().env("MOCK_ATTRIBUTE", status)).run(&job, &Control::default());
    let outcomes = [with_status("1"), with_status("700")];
    assert!(
        matches!(outcomes, [Err(WorkerError::LaunchRefused { .. }), Err(WorkerError::KernelFault { .. })]),
        "{outcomes:?}"
    );
}

#[test]
fn large_buffers_come_back_whole_or_not_at_all() {
    let driver = MockDriver::new();
    MockDriver::assert_buffers_arrive(&client(driver.worker()));

    let labelled = client(driver.worker().behind(r#"sh -c '"$0" | sed -u "s/^/0: /"'"#).unwrap());
    let outcome = labelled.run(&byte_job(1000), &Control::default());
    assert!(matches!(outcome, Err(WorkerError::Garbled { .. })), "{outcome:?}");
}
