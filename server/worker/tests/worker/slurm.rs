//! The worker behind a real Slurm of one node and one CPU. Its driver is the mock, so no GPU is involved.

use std::fs::{self, Permissions};
use std::net::ToSocketAddrs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use fortwarp_device::WorkerError;
use fortwarp_device::protocol::Stage;
use fortwarp_worker::{Cancel, Client, Control, WorkerCommand};
use tempfile::TempDir;

use crate::support::*;

struct Slurm {
    _daemons: [Daemon; 3],
    folder: TempDir,
}

impl Slurm {
    fn start() -> Option<Self> {
        let [munged, slurmctld, slurmd] = [installed("munged")?, installed("slurmctld")?, installed("slurmd")?];
        installed("srun")?;
        let folder = TempDir::new().unwrap();
        let at = folder.path().display().to_string();
        let key = folder.path().join("key");
        output_of(Command::new(installed("mungekey")?).arg("--create").arg("--keyfile").arg(&key));
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();

        let host = output_of(Command::new("uname").arg("-n"));
        let user = output_of(Command::new("id").arg("-un"));
        // Slurm can listen on every address or on that of the host's name, and on nothing else.
        let own = (host.as_str(), 0).to_socket_addrs().into_iter().flatten().find(|address| address.is_ipv4());
        let (address, binding) = match own.filter(|address| address.ip().is_loopback()) {
            Some(own) => (own.ip().to_string(), "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny"),
            None => ("127.0.0.1".into(), ""),
        };
        let (host, [control_port, node_port]) = (host.split('.').next().unwrap(), free_ports());
        let configuration = format!(
            "ClusterName=test\nSlurmctldHost={host}({address})\nSlurmctldPort={control_port}\nSlurmdPort={node_port}\n\
             {binding}\nSlurmUser={user}\nSlurmdUser={user}\nAuthInfo=socket={at}/munge\nMailProg=/bin/true\n\
             StateSaveLocation={at}\nSlurmdSpoolDir={at}\nSlurmctldPidFile={at}/control.pid\nSlurmdPidFile={at}/node.pid\n\
             SlurmctldLogFile={at}/control.log\nSlurmdLogFile={at}/node.log\nProctrackType=proctrack/linuxproc\n\
             TaskPlugin=task/none\nMpiDefault=none\nReturnToService=2\nSlurmdParameters=config_overrides\n\
             NodeName=node NodeHostname={host} NodeAddr={address} CPUs=1\nPartitionName=test Nodes=node Default=YES\n"
        );
        fs::write(folder.path().join("slurm.conf"), configuration).unwrap();

        let files = [("key-file", "key"), ("socket", "munge"), ("pid-file", "munge.pid"), ("seed-file", "seed")];
        let mut munge = Command::new(munged);
        munge.args(["--foreground", "--force"]).args(files.map(|(option, file)| format!("--{option}={at}/{file}")));
        let munge = Daemon::start(munge.stderr(Stdio::null()));
        eventually("munge listens", || folder.path().join("munge").exists());
        let serve = |program, arguments: &[&str]| {
            let mut command = Command::new(program);
            Daemon::start(command.args(arguments).env("SLURM_CONF", format!("{at}/slurm.conf")).stderr(Stdio::null()))
        };
        let slurm = Self { _daemons: [serve(slurmctld, &["-D"]), serve(slurmd, &["-D", "-N", "node"]), munge], folder };
        eventually("the node is up", || slurm.ask("sinfo", "%T") == "idle");
        Some(slurm)
    }

    fn ask(&self, program: &str, format: &str) -> String {
        output_of(
            Command::new(program).args(["-h", "-o", format]).env("SLURM_CONF", self.folder.path().join("slurm.conf")),
        )
    }

    fn queue(&self) -> String {
        self.ask("squeue", "%i %T")
    }

    fn client(&self, worker: WorkerCommand, launcher: &str) -> Client {
        client(worker.env("SLURM_CONF", self.folder.path().join("slurm.conf")).behind(launcher).unwrap())
    }
}

#[test]
fn answers_queueing_cancellation_and_refusal_through_slurm() {
    let Some(slurm) = Slurm::start() else { return skipped("Slurm or munge is not installed") };
    let driver = MockDriver::new();

    let holder = slurm.client(driver.worker().env("MOCK_INIT", "hang"), "srun");
    let (compiled, progress) = followed(|control| holder.compile(empty_kernel(90), control));
    assert_eq!((compiled.unwrap().functions.len(), progress[0].stage), (1, Stage::Queued));
    holder.compile(empty_kernel(80), &Control::default()).unwrap();
    assert_eq!(slurm.queue(), "1 RUNNING", "one allocation serves both requests");

    let (waiter, cancel) = (slurm.client(worker(), "srun"), Cancel::default());
    thread::scope(|scope| {
        let waiting = scope.spawn(|| followed(|control| waiter.probe(&Control { cancel: cancel.clone(), ..*control })));
        eventually("the second job waits", || slurm.queue().contains("2 PENDING"));
        thread::sleep(Duration::from_millis(500));
        cancel.cancel();
        let (outcome, progress) = waiting.join().unwrap();
        assert_eq!(outcome, Err(WorkerError::Cancelled));
        assert!(progress.iter().any(|step| step.to_string().contains("job 2 queued and waiting")), "{progress:?}");
    });
    eventually("the cancelled job leaves the queue", || slurm.queue() == "1 RUNNING");

    let overrun = holder.probe(&Control { time_limit: Duration::from_millis(200), ..Control::default() });
    assert!(matches!(overrun, Err(WorkerError::TimedOut { .. })), "{overrun:?}");
    eventually("the stopped job leaves the queue", || slurm.queue().is_empty());

    let brief = slurm.client(driver.worker(), "srun").with_idle_limit(Duration::from_millis(200));
    MockDriver::assert_buffers_arrive(&brief);
    eventually("the idle job leaves the queue", || slurm.queue().is_empty());

    let inherited = [("SLURM_NTASKS", "3"), ("SLURM_PROCID", "2"), ("SLURM_LABELIO", "1"), ("SLURM_UNBUFFEREDIO", "1")];
    let within_a_job = inherited.into_iter().fold(driver.worker(), |worker, (name, value)| worker.env(name, value));
    MockDriver::assert_buffers_arrive(&slurm.client(within_a_job, "srun --overcommit"));
    eventually("all its tasks leave", || slurm.queue().is_empty());

    let refusal = slurm.client(worker(), "srun --partition=gpu").probe(&Control::default()).unwrap_err().to_string();
    assert!(refusal.contains("invalid partition specified: gpu"), "{refusal}");
}
