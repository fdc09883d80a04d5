//! One kernel from a cubin or a PTX file.

use std::fs;

use warpcount_testkit::{GOLDEN_FLAGS, cubin, ptx};

use crate::sandbox::Sandbox;

const COUNT: usize = 100_000;

fn doubles(sandbox: &Sandbox, name: &str) -> Vec<f64> {
    let file = fs::read(sandbox.path(name)).unwrap();
    assert!(file.starts_with(b"\x93NUMPY"));
    file[file.len() - COUNT * 8..].as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
}

#[test]
fn a_kernel_gets_its_arguments_and_gives_its_results() {
    let sandbox = Sandbox::new();
    let add = |file, first: &str, sum: &str| {
        let arguments = format!("--arg {first} --arg random:f64:{COUNT}:10,save=b.npy --arg {sum} --arg i32:{COUNT}");
        sandbox.succeed(&format!("launch {file:?} --kernel vec_add --grid 98 --block 1024,1 {arguments} --strict"));
        assert_eq!(sandbox.launches("thread_inst_executed_true"), ["1902816"]);
    };
    add(cubin("corpus/basics.cu", GOLDEN_FLAGS), "zeros:f64:100000", "zeros:f64:100000,save=once.npy");
    add(ptx("corpus/basics.cu", GOLDEN_FLAGS), "once.npy", "once.npy,save=twice.npy");
    let random = doubles(&sandbox, "b.npy");
    assert!(random.iter().all(|value| (0.0..10.0).contains(value)) && random.iter().any(|&value| value > 9.0));
    assert!(doubles(&sandbox, "once.npy") == random);
    assert!(doubles(&sandbox, "twice.npy").into_iter().eq(random.iter().map(|value| 2.0 * value)));
}

#[test]
fn a_request_that_cannot_work_is_refused_before_the_launch() {
    let (sandbox, file) = (Sandbox::new(), cubin("corpus/basics.cu", GOLDEN_FLAGS));
    let launch = |flags: &str| sandbox.run(&format!("launch {file:?} --grid 1 --block 1 {flags}"));
    launch("--kernel nothing").is_one_line(1, "vec_add");
    launch("--kernel copy --arg zeros:f32:1 --arg i32:0")
        .is_one_line(1, "have [8, 8] bytes, but the arguments have [8, 4]");
    launch("--kernel copy --arg zeros:f32:1 --arg missing.npy").is_one_line(1, "cannot read missing.npy");
    launch("--kernel copy --arg zeros:f32:1 --arg zeros:f32:1,save=no/out.npy")
        .is_one_line(1, "cannot write no/out.npy");
    sandbox.run("launch /dev/null --kernel k --grid 1 --block 1").is_one_line(1, "neither a cubin nor PTX");
    for spec in ["7", "u8:256", "zeros:f32", "zeros:f31:1", "random:u8:1:257", "i32:1,save=a.npy"] {
        assert_eq!(launch(&format!("--kernel copy --arg {spec}")).status.code(), Some(2), "{spec}");
    }
    assert_eq!(sandbox.files(), ["app"]);
}

#[test]
fn buffers_that_trade_files_keep_their_own_shapes() {
    let (sandbox, file) = (Sandbox::new(), cubin("corpus/basics.cu", GOLDEN_FLAGS));
    let copy = |from: &str, to: &str| {
        sandbox.succeed(&format!("launch {file:?} --kernel copy --grid 1 --block 1 --arg {from} --arg {to}"));
        ["a.npy", "b.npy"].map(|name| fs::read(sandbox.path(name)).unwrap())
    };
    let [short, long] = copy("zeros:f32:1,save=a.npy", "zeros:f32:20,save=b.npy");
    assert_eq!(copy("a.npy,save=b.npy", "b.npy,save=a.npy"), [long, short]);
}

#[test]
fn an_unmangled_name_wins_over_a_plain_one() {
    let sandbox = Sandbox::new();
    let entries = ".visible .entry idle() { ret; }\n.visible .entry _Z4idlev() { ret; }";
    fs::write(sandbox.path("two.ptx"), format!(".version 8.0\n.target sm_90\n.address_size 64\n{entries}")).unwrap();
    for (name, kernel) in [("idle", "idle"), ("idle()", "_Z4idlev")] {
        sandbox.succeed(&format!("launch two.ptx --kernel {name} --grid 1 --block 1"));
        assert_eq!(sandbox.launches("kernel"), [kernel]);
    }
}
