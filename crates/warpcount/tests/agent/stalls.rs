//! `--stalls` against the mock CUPTI, which takes one sample for each thread of a launch and four more for the launch.

use warpcount_gpu_check::stalls::Stalls;
use warpcount_testkit::cubin;

use crate::measure::{export, measure, measure_scene, per_thread, values};
use crate::{Run, describe};

const TIME: &str = "gpu__time_duration.sum";
/// Of the launches of the scene `more`, CUPTI sees 15, with so many threads. Each of its three graphs also has a fill.
const THREADS: u64 = 33 + 66 + 160 + 2 * 25 + 88 + 3 * 303;
const MIXED: &str = "include launches that were left out";

fn stalls(run: &Run) -> Stalls {
    Stalls::read(&run.folder.path().join("warpcount.wcp")).unwrap()
}

/// Gives the threads and the launches that each kernel's samples stand for.
fn sampled(stalls: &Stalls) -> Vec<[u64; 2]> {
    let kernels = stalls.kernels.iter().map(|kernel| {
        let places = Vec::from_iter(kernel.places.iter().map(|place| (place.offset, &*place.reason)));
        assert_eq!((&*kernel.name, &places[..]), ("count", &[(0x10, "long_scoreboard"), (0x20, "selected")][..]));
        [kernel.places[0].samples, kernel.places[1].samples]
    });
    kernels.collect()
}

#[test]
fn every_sample_is_in_the_profile_once_or_accounted_for_in_its_note() {
    let run = measure(&["--stalls"], &[]);
    assert_eq!(values(&run, TIME).len(), 15);
    assert!(export(&run, "launches").rows().all(|row| &row["origin"] == "timed"));
    let stalls = stalls(&run);
    assert_eq!(sampled(&stalls), [[THREADS, 15]]);
    let summary = format!(
        "took {} samples, one on each busy SM in every 65536 cycles: {} are in the profile, 18 were dropped, and 42 fell \
         outside",
        THREADS + 3 + 4 * 18,
        THREADS + 15
    );
    assert!(stalls.notes.contains(&summary) && stalls.notes.lines().count() == 1, "{}", stalls.notes);
}

#[test]
fn namesakes_keep_their_samples_apart_through_unloading_and_a_second_context_is_only_timed() {
    let other = cubin("programs/agent/branching.cu", &["-arch=sm_90"]);
    let run = |fault| {
        let scene = ["namesakes", other.to_str().unwrap()];
        stalls(&measure_scene(&["--stalls", "--strict"], &[("MOCK_CUPTI", fault)], &scene))
    };
    let single = run("none");
    assert_eq!(sampled(&single), [[33, 1], [7, 1]]);
    assert!(single.notes.contains("a further context on device 0, but could not sample"), "{}", single.notes);
    // A name that one cubin alone has is enough, but two must not be guessed between.
    let unknown = run("checksum");
    assert!(sampled(&unknown).iter().all(|&counts| counts == [33, 1]), "{}", unknown.notes);
    assert_eq!(sampled(&stalls(&measure(&["--stalls"], &[("MOCK_CUPTI", "checksum")]))), [[THREADS, 15]]);
}

#[test]
fn launches_that_are_left_out_are_excluded_or_mentioned() {
    let other = cubin("programs/agent/branching.cu", &["-arch=sm_90"]);
    let apart = stalls(&measure_scene(&["--stalls", "--launches=1"], &[], &["namesakes", other.to_str().unwrap()]));
    assert_eq!(sampled(&apart), [[7, 1]]);
    assert!(!apart.notes.contains(MIXED), "{}", apart.notes);

    for (flag, scene) in [("--launches=5..9", "more"), ("--strict", "warm-up")] {
        let mixed = stalls(&measure_scene(&["--stalls", flag], &[], &[scene]));
        assert_eq!(mixed.notes.matches(MIXED).count(), 1, "{scene}: {}", mixed.notes);
    }
}

#[test]
fn samples_survive_an_exec_and_the_end_of_their_context_and_a_kill_loses_only_the_latest() {
    for (ending, expected) in [("exec", [44, 3]), ("release", [44, 3]), ("idle", [38, 2])] {
        assert_eq!(sampled(&stalls(&measure_scene(&["--stalls"], &[], &[ending]))), [expected], "{ending}");
    }
}

#[test]
fn where_it_cannot_sample_it_times_and_says_why() {
    let faults = [
        ("permission", "RestrictProfilingToAdminUsers=0"),
        ("unsupported", "failed with MOCK_ERROR. CUPTI cannot sample this GPU"),
        ("reasonless", "pip install --upgrade"),
        ("old", "CUDA 12.6 or later"),
    ];
    for (fault, advice) in faults {
        let run = measure_scene(&["--stalls", "--strict"], &[("MOCK_CUPTI", fault)], &[]);
        assert!(run.output.status.success() && run.said().matches(advice).count() == 1, "{fault}: {}", run.said());
        assert_eq!((values(&run, TIME), stalls(&run).total()), (per_thread(0..1, 1000.0), 0), "{fault}");
    }
    assert!(stalls(&measure(&["--stalls"], &[("MOCK_CUPTI", "full")])).notes.contains("buffer ran over"));
    let without_callees = stalls(&measure(&["--stalls"], &[("MOCK_CUPTI", "functions")]));
    assert!(without_callees.total() > 0 && without_callees.notes.contains("no samples in separate functions"));
}

/// The kernel's launches 0 and 3 are its first and fourth, and the graph's first replay is launches 4 and 5.
#[test]
fn with_every_one_run_counts_some_launches_and_times_and_samples_the_others() {
    let variables = [("WARPCOUNT_SAMPLE_PERIOD", "9")];
    for flag in ["--time", "--stalls"] {
        let run = measure(&[flag, "--every=3", "--launches=..10"], &variables);
        let launches = export(&run, "launches");
        assert!(launches.rows().len() == 10 && launches.rows().all(|row| &row["origin"] == "counted"));
        let counted = describe(&launches.retain(|row| !row["inst_executed"].is_empty()), "block");
        assert_eq!(counted, ["0 33x1x1", "3 40x1x1", "4 7x1x1", "5 9x1x1"]);
        assert_eq!(values(&run, TIME), per_thread([1, 6, 7, 8, 9].into_iter(), 1000.0));

        let said = run.said();
        let rows =
            Vec::from_iter(said.lines().filter(|line| line.ends_with("  count") && !line.contains("partial warps")));
        assert!(said.contains("mean warp inst") && rows.len() == 1, "{said}");

        let stalls = stalls(&run);
        if flag == "--time" {
            assert!(stalls.kernels.is_empty() && stalls.notes.is_empty());
            continue;
        }
        assert_eq!(sampled(&stalls), [[THREADS - 33 - 160 - 25, 11]]);
        for words in ["in every 512 cycles", "in twins and in warpcount's own kernels are left out", MIXED] {
            assert!(stalls.notes.contains(words), "{}", stalls.notes);
        }
    }
}

#[test]
fn flags_that_cannot_be_obeyed_are_usage_errors() {
    let cases = [
        (&["--stalls", "--memory"][..], "", "--full"),
        (&["--time", "--memory", "--every=1"], "", "--full"),
        (&["--stalls"], "4", "not a number from 5 to 31"),
    ];
    for (flags, period, advice) in cases {
        let run = Run::new(flags, &[("WARPCOUNT_SAMPLE_PERIOD", period)], &[]);
        assert!(run.output.status.code() == Some(2) && run.said().contains(advice), "{flags:?}: {}", run.said());
    }
}
