use fortwarp_profile::{Entry, Tool, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BUILD: &str = include_str!("logs/build.txt");
const DETAILS: &str = include_str!("logs/ncu-details.csv");
const RAW: &str = include_str!("logs/ncu-raw.csv");
const SUMMARY: &str = include_str!("logs/ncu-summary.csv");
const ACC_TIME: &str = include_str!("../../../../examples/buoyancy/logs/acc-time.txt");
const BEFORE: &str = include_str!("../../../../examples/spectral/logs/before.txt");

fn place(entry: &Entry) -> String {
    format!("{}:{}{}", entry.procedure, entry.line.unwrap_or(0), if entry.is_reduction { "r" } else { "" })
}

fn times(text: &str) -> Vec<String> {
    let describe =
        |entry: &Entry| entry.figures.timing.map(|it| format!("{} {}x{:.1}", place(entry), it.calls, it.mean_us()));
    read(text).iter().filter_map(describe).collect()
}

fn schedules(text: &str) -> Vec<String> {
    let describe = |entry: &Entry| {
        let loops: Vec<_> =
            entry.figures.loops.iter().map(|it| format!("{}={}", it.line, it.levels.names().join("+"))).collect();
        Some(format!("{} {:?} {}", place(entry), entry.figures.block?.0, loops.join(" ")))
    };
    read(text).iter().filter_map(describe).collect()
}

#[test]
fn minfo_gives_each_kernel_its_schedule_and_block() {
    let expected = [
        "advect:14 [32, 4, 1] 15=gang+worker+vector 16=gang+worker+vector 17=seq",
        "advect:25 [128, 1, 1] 25=gang+vector 25=gang+vector",
        "advect:31 [64, 2, 1] ",
        "advect:40 [256, 1, 1] 41=gang+vector",
    ];
    assert_eq!(schedules(BUILD), expected);
    assert_eq!(read(BUILD)[0].file.as_deref(), Some("CMakeFiles/sea.dir/src/tide.F90"));
    let pasted: String = BUILD.lines().map(|line| format!("\x1b[1m{}\x1b[0m\r\n\r\n", line.trim())).collect();
    assert_eq!(schedules(&pasted), expected);
}

#[test]
fn pgi_spreads_a_block_over_several_loops() {
    let log = include_str!("../../../../examples/buoyancy/logs/minfo.txt");
    assert_eq!(schedules(log), ["add_buoyancy:25 [32, 4, 1] 23=gang 24=gang+vector 25=gang+vector"]);
}

#[test]
fn do_concurrent_gives_axes_with_or_without_a_comment_mark() {
    let log = "s:\n 9, Generating Tesla code
        9, Loop parallelized across CUDA thread blocks, CUDA threads(4) blockidx%y threadidx%y
           Loop parallelized across CUDA thread blocks, CUDA threads(32) ! blockidx%x threadidx%x";
    assert_eq!(schedules(log), ["s:9 [32, 4, 1] 9=gang+vector 9=gang+vector"]);
}

#[test]
fn an_excerpt_takes_its_procedure_from_the_kernels_name() {
    let excerpt = "7, Generating \"nvkernel_sea_mix__F1L7_2\" GPU kernel\n Generating NVIDIA GPU code
        8, Loop parallelized across teams, threads(64) ! blockidx%x threadidx%x";
    for before in ["", "Output:\n"] {
        assert_eq!(schedules(&[before, excerpt].concat()), ["sea_mix:7 [64, 1, 1] 8=gang+vector"]);
    }
}

#[test]
fn a_log_from_a_web_page_or_a_spreadsheet_is_the_same() {
    for log in [BUILD, BEFORE, ACC_TIME] {
        assert_eq!(read(&log.replace(' ', "\u{a0}")), read(log));
    }
    assert_eq!(read(&SUMMARY.replace(r#""9.0","2""#, "9,2.0")), read(SUMMARY));
}

#[test]
fn registers_are_kept_for_each_architecture() {
    let all = read(&[BUILD, include_str!("logs/ptxas.txt")].concat());
    let found: Vec<_> = all
        .iter()
        .flat_map(|entry| {
            entry
                .figures
                .resources
                .iter()
                .map(|it| (place(entry), it.architecture, it.registers, it.spill_bytes, it.shared_bytes))
        })
        .collect();
    assert_eq!(found[0], ("tide_advect:14".into(), Some(70), 72, Some(16), Some(1024)));
    assert_eq!(found[1], ("tide_advect:14".into(), Some(90), 64, None, Some(0)));
    assert_eq!(found[2], ("tide_smooth:0".into(), None, 40, None, Some(0)));
    assert_eq!(found[3], ("add_buoyancy:25r".into(), Some(90), 8, Some(0), Some(0)));
}

#[test]
fn the_runtime_summary_prefers_device_time_and_adds_up_ranks() {
    assert_eq!(times(ACC_TIME), ["add_buoyancy:25 1000x52.4"]);
    let figures = &read(ACC_TIME)[0].figures;
    assert!(figures.timing.unwrap().includes_launch);
    assert_eq!(figures.grid, Some(([4, 21, 8], Tool::AccTime)));
    for label in [" #: ", "[#] ", "[1,#]<stderr>:", "[prterun-n1-77@1,#]<stderr>: "] {
        let [first, second] = ["0", "1"].map(|rank| label.replace('#', rank));
        let ranks: String = ACC_TIME.lines().map(|line| format!("{first}{line}\n{second}{line}\n")).collect();
        assert_eq!(times(&ranks), ["add_buoyancy:25 2000x52.4"], "{label}");
    }
    let reduction = "/a/b.f90\n  norm  NVIDIA  devicenum=0\n 7: kernel launched 1 time\n grid: [1-64]  block: [128]\n\
        device time(us): total=1,200 max=1\n elapsed time(us): total=1,300 max=1\n 7: reduction kernel launched 1 time\n\
        elapsed time(us): total=9 max=9\n 9: data copyout transfers: 1\n device time(us): total=77 max=77\n";
    assert_eq!(times(reduction), ["norm:7 1x1200.0", "norm:7r 1x9.0"]);
}

#[test]
fn nsight_systems_is_read_in_every_layout_and_locale() {
    assert_eq!(times(BEFORE), ["stiff:12 2000x300.0", "stiff:34 2000x141.0", "wdot:57 2000x75.5"]);
    let table = " Time (%)  Total Time (ns)  Instances  Avg (ns)  Name\n --------  ---  ---  ---  ---\n";
    let csv = "Time (%),Total Time (ns),Instances,Avg (ns),Name\n";
    for text in [
        format!("{table} 99.5  3,000,000  1,500  2,000.0  f_7_gpu\n"),
        format!("{table} 99,5  3.000.000  1.500  2.000,0  f_7_gpu\n"),
        format!("{table} 99,5  3 000 000  1\u{202f}500  2 000,0  f_7_gpu\n"),
        "Time(%)  Time (ns)  Instances  Avg (ns)  Name\n 99.5  3000000  1500  2000.0  f_7_gpu\n".into(),
        "Time (%) Total Time (ns) Instances Avg (ns) Name\n99.5 3000000 1500 2000.0 f_7_gpu\n".into(),
        "Time (%)  Total Time (ms)  Instances  GridXYZ  BlockXYZ  Name\n 50.0  1.5  750  8  1  1  32  4  1  f_7_gpu\n\
         50.0  1.5  750  9  1  1  32  4  1  f_7_gpu\n"
            .into(),
        "Time (%)  Total Time (ns)  Instances  Category  Operation\n 50.0  3000000  1500  CUDA_KERNEL  f_7_gpu\n\
         50.0  3000000  4  MEMORY_OPER  [CUDA memset]\n"
            .into(),
        format!("Processing [r.sqlite]...\n{csv}99.5,3000000,1500,2000.0,\"f_7_gpu\"\n"),
        format!("{csv}\"99,5\",3000000,1500,\"2000,0\",f_7_gpu\n"),
        format!("{csv}99,5,3000000,1500,2000,0,f_7_gpu\n"),
        format!("{}99,5;3000000;1500;2000,0;f_7_gpu\n", csv.replace(',', ";")),
    ] {
        let others = "\n[7/8] Executing 'nvtx_sum' stats report\nTime (%)  Total Time (ns)  Instances  Range\n 9.0  7  1  step_1\n\
            Time (%)  Total Time (ns)  Num Calls  Name\n 9.0  7  1  cuInit\n";
        assert_eq!(times(&[&text, others].concat()), ["f:7 1500x2.0"], "{text}");
    }
}

#[test]
fn every_page_of_nsight_compute_says_the_same() {
    let german = regex::Regex::new(r#""(\d+)\.(\d+)""#).unwrap().replace_all(DETAILS, "\"$1,$2\"");
    for page in [DETAILS, RAW, SUMMARY, &german] {
        let text = format!("==PROF== Connected to process 689\nstep 1, \"residual\n{page}done\n");
        assert_eq!(times(&text)[..2], ["add_buoyancy:25 2x2.8", "add_buoyancy:25r 2x2.2"]);
        let figures = &read(&text)[2].figures;
        assert_eq!((figures.resources[0].registers, figures.resources[0].architecture), (16, Some(90)));
        assert_eq!((figures.block.unwrap().0, figures.grid.unwrap().0), ([128, 1, 1], [36480, 1, 1]));
        assert_eq!(figures.theoretical_occupancy, Some(1.0));
        assert!((0.70..0.73).contains(&figures.achieved_occupancy.unwrap()));
    }
}

#[test]
fn headers_may_be_in_any_case() {
    let csv = "Time (%),Total Time (ms),Instances,Avg (ns),Name\n99,5,3,0,1500,2000,0,f_7_gpu\n";
    let table = "Time (%) Total Time (ns) Instances GridXYZ Name\n99.5 3000000 1500 8 1 1 f_7_gpu\n";
    let (systems, compute) = ("f:7 1500x2.0", "add_buoyancy:25 2x2.8");
    for (log, first) in [(csv, systems), (table, systems), (DETAILS, compute), (RAW, compute), (SUMMARY, compute)] {
        let (header, rows) = log.split_once('\n').unwrap();
        for text in [header.to_lowercase(), header.to_uppercase()].map(|header| format!("{header}\n{rows}")) {
            let labelled: String = text.lines().map(|line| format!("0: {line}\n")).collect();
            assert_eq!(times(&text)[0], first);
            assert_eq!([read(&text), read(&labelled)], [read(log), read(log)]);
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_log_gives_only_sound_times(cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize, "[,\"0-9 \n:(é]{0,3}"), 1..30)) {
        let mut text = [BUILD, ACC_TIME, BEFORE, RAW, SUMMARY].concat();
        for (at, length, filler) in cuts {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &filler);
        }
        prop_assert!(read(&text).iter().filter_map(|entry| entry.figures.timing).all(|it| it.mean_us().is_finite()));
    }
}
