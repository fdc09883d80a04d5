//! Cubins and fatbins as NVIDIA's tools write them.

use std::fs;
use std::path::Path;

use warpcount_cubin::fatbin::{self, Jit, Kind, NoChoice};
use warpcount_cubin::{CallGraph, Cubin, Dialect, Editor, Function, Parameter, elf_length};
use warpcount_sass::Arch;
use warpcount_testkit::{GOLDEN_FLAGS, GOLDEN_PROGRAMS, ToolKind, cubin, newest, nvcc_output, tool};

fn compiled(program: &str, flags: &[&str]) -> Vec<u8> {
    fs::read(cubin(format!("corpus/{program}.cu"), flags)).unwrap()
}

fn fatbin_of(flags: &[&str]) -> Vec<u8> {
    fs::read(nvcc_output("corpus/basics.cu", &[&["-fatbin"], flags].concat(), "fatbin")).unwrap()
}

#[test]
fn cubins_round_trip_byte_for_byte() {
    let others = [&["-arch=sm_75"][..], &["-arch=sm_120"], &["-arch=sm_90", "-G"], &["-arch=sm_80", "-rdc=true"]];
    let corpus = GOLDEN_PROGRAMS.map(|program| compiled(program, GOLDEN_FLAGS));
    for bytes in corpus.into_iter().chain(others.map(|flags| compiled("runtime", flags))) {
        assert!(Cubin::parse(&bytes).unwrap().to_bytes() == bytes);
        assert_eq!(elf_length(|length| &bytes[..length]).unwrap(), bytes.len());
    }
}

#[test]
fn a_kernel_that_is_cut_out_reads_as_before() {
    let nvdisasm = |bytes: &[u8], kernel: &str| {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("extracted.cubin");
        fs::write(&file, bytes).unwrap();
        let listing = tool(ToolKind::Nvdisasm).run([&file]).unwrap();
        assert!(listing.contains(&format!(".text.{kernel}:")) && listing.contains("index@(.nv.constant0."));
    };
    for flags in [GOLDEN_FLAGS, &["-arch=sm_75"]] {
        let bytes = fs::read(cubin("programs/gpu/large.cu", flags)).unwrap();
        let whole = Cubin::parse(&bytes).unwrap();
        assert!(whole.is_separable() && whole.has_lines() == flags.contains(&"-lineinfo"));
        let variables = whole.bindable_variables().unwrap();
        assert!(variables.contains(&"total") && !variables.iter().any(|name| name.starts_with("$str")));
        for kernel in whole.kernels() {
            let bytes = whole.extract(kernel).unwrap();
            let alone = Cubin::parse(&bytes).unwrap();
            let facts = |cubin: &Cubin<'_>, it: &Function<'_>| {
                let bank = cubin.parameter_bank(it).unwrap();
                let sizes = (it.registers, it.stack_bytes, cubin.shared_bytes(it), bank.base);
                (it.name.to_owned(), cubin.code(it).to_vec(), sizes, bank.parameters)
            };
            assert_eq!(Vec::from_iter(alone.functions().iter().map(|it| facts(&alone, it))), [facts(&whole, kernel)]);
            assert!(alone.bindable_variables().unwrap().iter().all(|name| variables.contains(name)));
            if kernel.name.contains("increase") {
                nvdisasm(&bytes, kernel.name);
            }
        }
    }
    assert!(!Cubin::parse(&compiled("control", &["-arch=sm_90", "-G"])).unwrap().is_separable());
}

#[test]
fn the_older_dialect_is_read_and_written() {
    let new = compiled("basics", GOLDEN_FLAGS);
    // As cuBLAS assembles them: no program headers, the architecture in the lowest byte of the flags, the register
    // count in the code's section header alone, and tables that are not aligned.
    let mut old = Editor::new(&Cubin::parse(&new).unwrap()).unwrap().finish();
    (old[7], old[8], old[48], old[49]) = (0x33, 7, 90, 0);
    let table = u64::from_le_bytes(old[40..48].try_into().unwrap()) as usize;
    old.insert(table, 0);
    old[40..48].copy_from_slice(&(table as u64 + 1).to_le_bytes());
    let parsed = Cubin::parse(&new).unwrap();
    let header = |section: u32| table + 1 + 64 * section as usize;
    old[header(parsed.functions()[0].text.0) + 44..][..4].copy_from_slice(&[0, 0, 0, 77]);
    old[header(parsed.section_named(".nv.info").unwrap().0)] += 1;

    let cubin = Cubin::parse(&old).unwrap();
    assert_eq!((cubin.dialect(), cubin.arch(), cubin.functions()[0].registers), (Dialect::Version7, Arch(90), 77));
    assert!(cubin.to_bytes() == old);
}

#[test]
fn kernels_have_their_parameters_and_callees() {
    let bytes = compiled("control", &["-arch=sm_90", "-G"]);
    let cubin = Cubin::parse(&bytes).unwrap();
    let kernel = |name| cubin.kernels().find(|kernel| kernel.name.contains(name)).unwrap();
    let bank = cubin.parameter_bank(kernel("bfs_step")).unwrap();
    assert_eq!((bank.base, bank.size, bank.parameters[5]), (0x210, 48, Parameter { offset: 36, size: 4 }));

    let calls = CallGraph::new(&cubin).unwrap();
    let reached = |name| {
        let mut names: Vec<_> =
            calls.reachable(&cubin, kernel(name))[1..].iter().map(|function| function.name).collect();
        names.sort_unstable();
        names
    };
    assert_eq!(reached("recursion"), ["_Z3fibj"]);
    assert_eq!(reached("indirect_call"), ["_Z3mixj", "_Z5thirdj", "_Z5twicej"]);
    assert_eq!(kernel("recursion").stack_bytes, None);
}

#[test]
fn both_compressions_unpack_to_the_same_code() {
    let code = |mode: &str, flag: u8| {
        let bytes = fatbin_of(&["-arch=sm_90", "-Xfatbin=-compress-all", mode]);
        // The second byte of the first entry's flags.
        assert_eq!(bytes[16 + 41] & 0xa0, flag, "{mode} does not compress as expected");
        let entries = fatbin::entries(&bytes).unwrap();
        assert!(fatbin::write(entries.iter().map(|entry| (*entry, None))) == bytes);
        let contents = fatbin::select(&entries, Arch(90), Jit::default()).unwrap().contents().unwrap();
        let cubin = Cubin::parse(&contents).unwrap();
        cubin.kernels().map(|kernel| cubin.code(kernel).to_vec()).collect::<Vec<_>>()
    };
    let (lz4, zstd) = (code("--compress-mode=speed", 0x20), code("--compress-mode=size", 0x80));
    assert!(lz4.len() == 4 && lz4 == zstd);
}

#[test]
fn a_device_gets_its_newest_cubin_or_else_ptx() {
    let bytes = fatbin_of(&[
        "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]",
        "-gencode=arch=compute_100a,code=sm_100a",
    ]);
    let entries = fatbin::entries(&bytes).unwrap();
    let chosen =
        |arch| fatbin::select(&entries, Arch(arch), Jit::default()).ok().map(|entry| (entry.kind, entry.target()));
    assert_eq!(chosen(75), None);
    assert_eq!(chosen(80), Some((Kind::Cubin, "sm_80".into())));
    assert_eq!(chosen(89), Some((Kind::Cubin, "sm_86".into())));
    assert_eq!(chosen(100), Some((Kind::Cubin, "sm_100a".into())));
    assert_eq!(chosen(103), Some((Kind::Ptx, "sm_80".into())));

    let replaced =
        fatbin::write(entries.iter().map(|entry| (*entry, (entry.arch == Arch(86)).then_some(&b"new code"[..]))));
    let entries = fatbin::entries(&replaced).unwrap();
    assert_eq!(&*fatbin::select(&entries, Arch(89), Jit::default()).unwrap().contents().unwrap(), b"new code");
    assert!(Cubin::parse(&fatbin::select(&entries, Arch(100), Jit::default()).unwrap().contents().unwrap()).is_ok());
}

/// Each entry's kind, target and contents, in a fixed order.
fn unpacked(fatbin: &[u8]) -> Vec<(String, Vec<u8>)> {
    let describe = |entry: fatbin::Entry<'_>| {
        let mut contents = entry.contents().unwrap().into_owned();
        contents.truncate(contents.iter().rposition(|&byte| byte != 0).unwrap());
        (format!("{:?} {}", entry.kind, entry.target()), contents)
    };
    let mut all: Vec<_> = fatbin::entries(fatbin).unwrap().into_iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn concatenated_entries_hold_what_separate_ones_do() {
    let built = |more: &[&str]| {
        let codes =
            ["80,code=[sm_80,sm_86,compute_80]", "90a,code=[sm_90a,compute_90a]", "100f,code=[sm_100f,sm_103f]"];
        let codes = codes.map(|code| format!("-gencode=arch=compute_{code}"));
        let flags = Vec::from_iter(codes.iter().map(String::as_str).chain(["-fatbin"]).chain(more.iter().copied()));
        fs::read(newest::nvcc_output("programs/newest/which.cu", &flags, "fatbin")).unwrap()
    };
    let separate = built(&[]);
    let concatenated = built(&["--concat", "--compress-mode=speed"]);
    assert!(concatenated.len() < separate.len() && unpacked(&separate).len() == 7);
    assert!(unpacked(&concatenated) == unpacked(&separate));

    // With line tables each member's header also holds the source's name and the options.
    let bytes = built(&["--concat", "-lineinfo"]);
    let entries = fatbin::entries(&bytes).unwrap();
    assert!(fatbin::write(entries.iter().map(|entry| (*entry, None))) == bytes);
    let replaced = entries.iter().map(|entry| (*entry, (entry.arch == Arch(86)).then_some(&b"new code!"[..])));
    let mut expected = unpacked(&bytes);
    expected.iter_mut().find(|(name, _)| name == "Cubin sm_86").unwrap().1 = b"new code".into();
    assert!(unpacked(&fatbin::write(replaced)) == expected && expected.len() == 7);
}

#[test]
fn nothing_is_chosen_in_place_of_code_that_cannot_be_read() {
    let bytes = fatbin_of(&["-gencode=arch=compute_80,code=[sm_80,compute_80]"]);
    let with_stranger = |kind: u16, arch: u32, device| {
        let mut stranger = [0; 64];
        stranger[..2].copy_from_slice(&kind.to_le_bytes());
        stranger[4] = 64;
        stranger[28..32].copy_from_slice(&arch.to_le_bytes());
        let mut bytes = [&bytes[..], &stranger].concat();
        let body = (bytes.len() - fatbin::HEADER_BYTES) as u64;
        bytes[8..16].copy_from_slice(&body.to_le_bytes());
        fatbin::select(&fatbin::entries(&bytes).unwrap(), Arch(device), Jit::default()).map(|entry| entry.kind)
    };
    assert_eq!(with_stranger(0x4000, 90, 90), Err(NoChoice::Unreadable(0x4000)));
    assert_eq!(with_stranger(0x4000, 86, 89), Err(NoChoice::Unreadable(0x4000)));
    // A concatenated entry without a table that we know.
    assert_eq!(with_stranger(0x100, 0, 90), Err(NoChoice::Unreadable(0x100)));
    assert_eq!(with_stranger(0x80, 90, 90), Err(NoChoice::TileIr));
    // The driver could not prefer these.
    assert_eq!(with_stranger(0x100, 0, 80), Ok(Kind::Cubin));
    assert_eq!(with_stranger(0x4000, 100, 90), Ok(Kind::Ptx));
    assert_eq!(with_stranger(8, 90, 90), Ok(Kind::Ptx));
}

#[test]
fn ptx_can_be_forced_and_forbidden() {
    let bytes = fatbin_of(&["-gencode=arch=compute_80,code=[sm_80,compute_80]"]);
    let entries = fatbin::entries(&bytes).unwrap();
    let chosen = |entries, device, is_forced, is_disabled| {
        fatbin::select(entries, Arch(device), Jit { is_forced, is_disabled }).map(|entry| entry.kind)
    };
    assert_eq!(chosen(&entries, 80, true, false), Ok(Kind::Ptx));
    assert_eq!(chosen(&entries, 80, false, true), Ok(Kind::Cubin));
    assert_eq!(chosen(&entries, 90, false, true), Err(NoChoice::JitDisabled));
    let cubins = Vec::from_iter(entries.iter().copied().filter(|entry| entry.kind == Kind::Cubin));
    assert_eq!(chosen(&cubins, 80, true, false), Err(NoChoice::JitForced));
}

#[test]
fn damage_is_an_error_and_not_a_panic() {
    let (bytes, packed) = (
        compiled("basics", GOLDEN_FLAGS),
        fatbin_of(&["-arch=sm_90", "-Xfatbin=-compress-all", "--compress-mode=speed"]),
    );
    assert!((0..bytes.len()).step_by(61).all(|length| Cubin::parse(&bytes[..length]).is_err()));
    assert!((0..packed.len()).step_by(61).all(|length| fatbin::entries(&packed[..length]).is_err()));

    let mut boastful = packed;
    boastful[16 + 56..][..8].copy_from_slice(&(1u64 << 30).to_le_bytes());
    assert!(fatbin::entries(&boastful).unwrap()[0].contents().unwrap_err().to_string().contains("claims"));
}

#[test]
fn variables_are_bound_to_other_addresses() {
    for arch in ["-arch=sm_80", "-arch=sm_90"] {
        let bytes = fs::read(cubin("programs/gpu/loads.cu", &[arch])).unwrap();
        let plain = Cubin::parse(&bytes).unwrap();
        assert_eq!(plain.bindable_variables().unwrap(), ["total"]);
        let bound = plain.bind(&[("total", 0x1122_3344_5566_7788)].into()).unwrap();
        let bound = Cubin::parse(&bound).unwrap();
        let bank = bound.section_named(".nv.constant4").unwrap();
        assert_eq!(bound.section(bank).data[..], 0x1122_3344_5566_7788u64.to_le_bytes());
        assert_eq!(bound.relocations(bank).unwrap(), []);
    }
    // A `__constant__` variable, and a table of functions.
    for bytes in [compiled("compute", GOLDEN_FLAGS), compiled("control", &["-arch=sm_90", "-G"])] {
        assert_eq!(Cubin::parse(&bytes).unwrap().bindable_variables(), None);
    }
}

#[test]
fn curands_constant_table_does_not_keep_a_module_whole() {
    for (name, is_fixed) in [("__cr_lgamma_table", true), ("coefficients", false)] {
        let bytes = fs::read(cubin("programs/tables.cu", &["-arch=sm_90", &format!("-DTABLE={name}")])).unwrap();
        assert_eq!(Cubin::parse(&bytes).unwrap().bindable_variables().is_some(), is_fixed, "{name}");
    }
}
