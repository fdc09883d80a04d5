//! The real tools on the corpus.

use std::fs;

use warpcount_cubin::Cubin;
use warpcount_testkit::{GOLDEN_FLAGS, GOLDEN_PROGRAMS, cubin, disassembler, path, ptx};
use warpcount_toolkit::{Listing, Standalone, ToolError, assemble};

fn all_listings(cubin: &[u8]) -> Vec<Listing> {
    let names = Vec::from_iter(Cubin::parse(cubin).unwrap().functions().iter().map(|function| function.name));
    disassembler().disassemble(cubin, &names).unwrap()
}

#[test]
fn the_text_equals_nsight_computes() {
    for program in GOLDEN_PROGRAMS {
        let cubin = fs::read(cubin(format!("corpus/{program}.cu"), GOLDEN_FLAGS)).unwrap();
        let listings = all_listings(&cubin);
        let mut golden = csv::Reader::from_path(path(format!("goldens/{program}.instructions.csv"))).unwrap();
        for row in golden.records().map(Result::unwrap) {
            let listing = listings.iter().find(|listing| listing.name == row[1]).unwrap();
            let offset = usize::from_str_radix(&row[2][2..], 16).unwrap();
            assert_eq!(listing.texts[offset / 16], row[3], "{row:?}");
        }
    }
}

#[test]
fn functions_come_in_the_order_asked_for_and_an_unknown_one_is_refused() {
    let cubin = fs::read(cubin("corpus/control.cu", &["-arch=sm_90", "-G"])).unwrap();
    let wanted = ["_Z9recursionPKjPj", "_Z3fibj"];
    let listings = disassembler().disassemble(&cubin, &wanted).unwrap();
    assert_eq!(listings.iter().map(|listing| &listing.name).collect::<Vec<_>>(), wanted);
    assert!(listings[0].texts.iter().any(|text| text == "CALL.ABS.NOINC `(_Z3fibj)"));
    assert!(matches!(disassembler().disassemble(&cubin, &["nothing"]), Err(ToolError::NoFunction(_))));
}

#[test]
fn raw_words_have_targets_as_offsets() {
    let (nop, loop_on_itself) =
        (0x000fc000_00000000_00000000_00007918_u128, 0x000fc000_0383ffff_fffffffc_00fc7947_u128);
    let code = [nop.to_le_bytes(), loop_on_itself.to_le_bytes()].concat();
    assert_eq!(disassembler().disassemble_raw(90, &code).unwrap(), ["NOP", "BRA 0x10"]);
    assert!(matches!(disassembler().disassemble_raw(90, &[0; 16]), Err(ToolError::Failed { .. })));
}

#[test]
fn assembled_ptx_is_the_code_that_nvcc_makes() {
    let text = [fs::read(ptx("corpus/basics.cu", GOLDEN_FLAGS)).unwrap(), vec![0; 3]].concat();
    let compiled = fs::read(cubin("corpus/basics.cu", GOLDEN_FLAGS)).unwrap();
    assert_eq!(all_listings(&assemble(&text, "sm_90").unwrap()), all_listings(&compiled));
    assert!(matches!(assemble(b"not ptx", "sm_90"), Err(ToolError::Failed { .. })));
}

#[test]
fn a_batch_gives_the_text_that_each_cubin_would() {
    for arch in ["-arch=sm_75", "-arch=sm_86", "-arch=sm_90", "-arch=sm_100", "-arch=sm_120"] {
        let (mut functions, mut expected, mut found_arch) = (Vec::new(), Vec::new(), None);
        for source in ["corpus/control.cu", "corpus/runtime.cu"] {
            let bytes = fs::read(cubin(source, &[arch, "-O2", "-lineinfo"])).unwrap();
            let parsed = Cubin::parse(&bytes).unwrap();
            for (function, listing) in parsed.functions().iter().zip(all_listings(&bytes)) {
                let standalone = Standalone::new(parsed.code(function), *found_arch.insert(parsed.arch()));
                if let Some(code) = standalone.filter(|_| parsed.relocations(function.text).unwrap().is_empty()) {
                    functions.push(code);
                    expected.push(listing.texts);
                }
            }
        }
        let batch = disassembler().disassemble_batch(found_arch.unwrap(), &Vec::from_iter(&functions)).unwrap();
        assert!(batch.len() == expected.len() && batch.len() > 8);
        batch.concat().iter().zip(expected.concat()).for_each(|(ours, theirs)| assert_eq!(*ours, theirs, "{arch}"));
    }
}
