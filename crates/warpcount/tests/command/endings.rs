//! However the program and its children end, the profile holds what they did and the exit status is the program's.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::sandbox::{Sandbox, finish, outcome, until_waiting};

const INCOMPLETE: &str = "The profile is incomplete";

#[track_caller]
fn holds_the_work(sandbox: &Sandbox, complete: bool) {
    assert_eq!(sandbox.launches("uncounted")[..3], ["", "", ""]);
    assert_eq!(sandbox.succeed("report").out.contains(INCOMPLETE), !complete);
    assert_eq!(sandbox.files(), ["app", "warpcount.wcp"]);
}

#[test]
fn an_exit_status_is_passed_on() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("run --strict ./app status").status.code(), Some(7));
    holds_the_work(&sandbox, true);
}

#[test]
fn a_sudden_end_leaves_an_incomplete_profile() {
    for (scenario, code, signal) in [("_exit", Some(3), None), ("segfault", None, Some(11)), ("kill", None, Some(9))] {
        let sandbox = Sandbox::new();
        let said = sandbox.run(&format!("run ./app {scenario}"));
        assert!(
            (said.status.code(), said.status.signal()) == (code, signal) && said.err.contains(INCOMPLETE),
            "{said:#?}"
        );
        holds_the_work(&sandbox, false);
    }
}

#[test]
fn an_illegal_access_is_named_and_earlier_launches_stay() {
    let sandbox = Sandbox::new();
    let said = sandbox.run("run ./app fault");
    assert!(!said.status.success() && said.err.contains("Problem: ") && said.err.contains("scenarios.cu"), "{said:#?}");
    holds_the_work(&sandbox, false);
}

#[test]
fn strict_fails_when_a_child_loses_launches() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run sh -c './app _exit; true'");
    assert_eq!(sandbox.run("run --strict sh -c './app _exit; true'").status.code(), Some(1));
}

#[test]
fn signals_reach_the_program_and_the_profile_is_still_saved() {
    let senders = [(kill_process_group as fn(_, _) -> _, Signal::INT), (kill_process, Signal::TERM)];
    for (send, signal) in senders {
        let sandbox = Sandbox::new();
        let mut child = sandbox.start_waiting();
        let _kept_open = child.stdin.take();
        send(Pid::from_child(&child), signal).unwrap();
        assert_eq!(finish(child).status.signal(), Some(signal.as_raw()));
        holds_the_work(&sandbox, false);
    }
}

#[test]
fn a_signal_that_was_ignored_stays_ignored_by_both() {
    let sandbox = Sandbox::new();
    let child = until_waiting(&mut sandbox.command_with_signals(&["--ignore-signal=INT,HUP"], "run ./app wait"));
    for signal in [Signal::INT, Signal::HUP] {
        kill_process_group(Pid::from_child(&child), signal).unwrap();
    }
    let said = finish(child);
    assert!(said.status.success() && said.out == "done\n", "{said:#?}");
    holds_the_work(&sandbox, true);
}

#[test]
fn the_end_of_the_program_is_noticed_whatever_was_done_to_sigchld() {
    for flag in ["--block-signal=CHLD", "--ignore-signal=CHLD"] {
        let sandbox = Sandbox::new();
        assert_eq!(outcome(&mut sandbox.command_with_signals(&[flag], "run ./app status")).status.code(), Some(7));
        holds_the_work(&sandbox, true);
    }
}

#[test]
fn a_child_that_outlives_the_program_is_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --strict ./app orphan");
    holds_the_work(&sandbox, true);
}

#[test]
fn a_daemon_is_not_waited_for() {
    let sandbox = Sandbox::new();
    // The daemon lives until its input, which is ours, is closed.
    let mut child = sandbox.command("run --strict sh -c 'exec 3<&0; cat <&3 >/dev/null 2>&1 & ./app'").spawn().unwrap();
    let _kept_open = child.stdin.take();
    let said = finish(child);
    assert!(said.status.success() && said.err.contains("left running"), "{said:#?}");
    holds_the_work(&sandbox, true);
}

#[test]
fn processes_keep_their_launches_and_ranks_apart() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --strict sh -c 'RANK=4 ./app; RANK=5 exec ./app'");
    assert_eq!(sandbox.launches("launch"), ["0", "1", "2", "0", "1", "2"]);
    assert_eq!(sandbox.launches("process"), ["0", "0", "0", "1", "1", "1"]);
    assert_eq!(sandbox.launches("rank"), ["4", "4", "4", "5", "5", "5"]);
    let report = sandbox.succeed("report --view launches").out;
    assert!(report.contains("6 launches of 2 kernels in 2 processes") && report.contains("rank"), "{report}");
}

#[test]
fn the_recorders_of_a_job_keep_their_profiles_apart() {
    let sandbox = Sandbox::new();
    let ranks = ["0", "1"].map(|rank| sandbox.command("run ./app").env("OMPI_COMM_WORLD_RANK", rank).spawn().unwrap());
    assert!(ranks.into_iter().all(|rank| finish(rank).status.success()));
    let rows = sandbox.export("warpcount.wcp warpcount.rank1.wcp --launches 0");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["rank"])), ["0", "1"]);
}

#[test]
fn the_spool_of_a_killed_recorder_is_recovered() {
    let sandbox = Sandbox::new();
    let mut recorder = sandbox.start_waiting();
    sandbox.run("recover").is_one_line(1, "no abandoned spool");
    let input = recorder.stdin.take();
    recorder.kill().unwrap();
    recorder.wait().unwrap();

    assert!(sandbox.succeed("recover -o early.wcp").err.contains("the records are kept"));
    assert_eq!(sandbox.export("early.wcp").len(), 3);
    std::fs::remove_file(sandbox.path("early.wcp")).unwrap();

    drop(input);
    let mut rest = String::new();
    recorder.stdout.take().unwrap().read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "done\n");
    assert!(sandbox.succeed("run true").err.contains("warpcount recover"));
    sandbox.succeed("recover");
    holds_the_work(&sandbox, true);
}
