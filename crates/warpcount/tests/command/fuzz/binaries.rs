//! Fatbins, cubins and their line tables, and what the rewriter and the command make of them.

use std::fs;
use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{LittleEndian as Le, Object, ObjectSection};
use warpcount_cubin::lines::{LineTable, PtxTable};
use warpcount_cubin::{Cubin, Error, fatbin};
use warpcount_instrument::{Options, Verifier, rewrite};
use warpcount_sass::{Arch, INSTRUCTION_BYTES};
use warpcount_testkit::fuzz::{Rng, fuzz, mutate, mutate_within, pick};
use warpcount_testkit::{cubin, newest, nvcc_output};

use super::commands::survives;
use crate::sandbox::Sandbox;

const SOURCE: &str = "programs/specimen.cu";
const SECTION_HEADER_BYTES: usize = 64;

/// An ELF file, and the parts of it to damage.
struct Specimen {
    bytes: Vec<u8>,
    parts: Vec<Range<usize>>,
}

impl Specimen {
    /// The parts are the chosen sections and their headers, and the file's own header if the nameless one is chosen.
    fn new(bytes: Vec<u8>, chosen: impl Fn(&str) -> bool) -> Self {
        let elf = ElfFile64::<Le>::parse(&*bytes).unwrap();
        let mut parts = Vec::from_iter(chosen("").then_some(0..size_of_val(elf.elf_header())));
        for section in elf.sections().filter(|section| chosen(section.name().unwrap())) {
            let header = elf.elf_header().e_shoff.get(Le) as usize + section.index().0 * SECTION_HEADER_BYTES;
            let contents = section.file_range().map(|(start, size)| start as usize..(start + size) as usize);
            parts.push(header..header + SECTION_HEADER_BYTES);
            // Mostly the contents, since a damaged header is soon refused.
            parts.extend(contents.filter(|it| it.end <= bytes.len()).into_iter().flat_map(|it| [it.clone(), it]));
        }
        Self { bytes, parts }
    }

    fn damaged(&self, rng: &mut Rng) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for _ in 0..rng.usize(1..5) {
            let part = pick(rng, &self.parts).clone();
            mutate_within(rng, &mut bytes, part);
        }
        bytes
    }
}

fn cubins(chosen: impl Fn(&str) -> bool) -> Vec<Specimen> {
    let builds = [&["-arch=sm_90", "-lineinfo"][..], &["-arch=sm_75", "-G"], &["-arch=sm_120", "-lineinfo"]];
    builds.into_iter().map(|flags| Specimen::new(fs::read(cubin(SOURCE, flags)).unwrap(), &chosen)).collect()
}

fn fatbins() -> [Vec<u8>; 3] {
    ["--compress-mode=none", "--compress-mode=speed", "--compress-mode=size"].map(|mode| {
        fs::read(nvcc_output(SOURCE, &["-fatbin", "-arch=sm_90", "-Xfatbin=-compress-all", mode], "fatbin")).unwrap()
    })
}

#[test]
fn fatbin() {
    let mut fatbins = fatbins().to_vec();
    let concatenated = ["-fatbin", "--concat", "-lineinfo", "-arch=compute_80", "-code=sm_80,sm_90"];
    fatbins.push(fs::read(newest::nvcc_output("programs/newest/which.cu", &concatenated, "fatbin")).unwrap());
    let generate = |rng: &mut Rng| {
        let mut bytes = pick(rng, &fatbins).clone();
        let headers = 0..fatbin::HEADER_BYTES + if rng.bool() { 80 } else { 320 };
        mutate_within(rng, &mut bytes, headers);
        if rng.bool() { mutate(rng, &bytes) } else { bytes }
    };
    fuzz(3000, generate, |bytes| {
        for entries in fatbin::split(bytes).into_iter().flatten().flat_map(fatbin::entries) {
            let _ = fatbin::select(&entries, Arch(90), fatbin::Jit::default()).map(fatbin::Entry::target);
            let contents = Vec::from_iter(entries.iter().map(|entry| entry.contents().ok()));
            let written = fatbin::write(entries.iter().copied().zip(contents.iter().map(Option::as_deref)));
            assert_eq!(fatbin::entries(&written).unwrap().len(), entries.len());
        }
    });
}

#[test]
fn cubin_and_rewriter() {
    let cubins = cubins(|name| !name.contains("debug"));
    fuzz(300, |rng| pick(rng, &cubins).damaged(rng), |bytes| _ = rewrite_and_verify(bytes));
}

#[test]
fn code_and_rewriter() {
    let cubins = cubins(|name| name.starts_with(".text."));
    fuzz(100, |rng| pick(rng, &cubins).damaged(rng), |bytes| _ = rewrite_and_verify(bytes));
}

fn rewrite_and_verify(bytes: &[u8]) -> Result<(), Error> {
    let cubin = Cubin::parse(bytes)?;
    let _ = (cubin.to_bytes(), cubin.virtual_arch());
    if let Some(variables) = cubin.bindable_variables() {
        let _ = cubin.bind(&variables.into_iter().map(|name| (name, 1 << 40)).collect());
    }
    let rewritten = rewrite(&cubin, &Options::default())?;
    let reread = Cubin::parse(&rewritten.cubin)?;
    if let Ok(verifier) = Verifier::new(&cubin, &reread) {
        for kernel in &rewritten.kernels {
            let _ = kernel.twin.as_ref().map(|twin| verifier.verify(&kernel.name, twin));
        }
    }
    Ok(())
}

#[test]
fn line_tables() {
    let cubins = cubins(|name| ["debug_line", "debug_str", "debug_ptx"].iter().any(|part| name.contains(part)));
    fuzz(
        2000,
        |rng| pick(rng, &cubins).damaged(rng),
        |bytes| {
            let Ok(cubin) = Cubin::parse(bytes) else { return };
            let (lines, ptx) =
                (LineTable::read(&cubin).unwrap_or_default(), PtxTable::read(&cubin).unwrap_or_default());
            for function in cubin.functions() {
                for offset in (0..cubin.code(function).len() as u32).step_by(INSTRUCTION_BYTES) {
                    let mut stack = lines.locate(function.text, offset).into_iter().flat_map(|it| lines.stack(it));
                    assert!(stack.all(|location| location.file < lines.files.len()));
                    assert!(ptx.locate(function.text, offset).is_none_or(|(line, it)| it.lines.contains(&line)));
                }
            }
        },
    );
}

#[test]
fn inspect_and_launch() {
    let object = Specimen::new(fs::read(nvcc_output(SOURCE, &["-c", "-arch=sm_90"], "o")).unwrap(), |_| true);
    let (cubins, sandbox) = (cubins(|name| !name.contains("debug")), Sandbox::new());
    fuzz(
        30,
        |rng| if rng.bool() { &object } else { &cubins[0] }.damaged(rng),
        |bytes| {
            fs::write(sandbox.path("input.cubin"), bytes).unwrap();
            survives(&sandbox, "inspect --verify input.cubin");
            // No such argument fits, so the module is loaded but its damaged code, which might loop, never runs.
            survives(&sandbox, "launch input.cubin --kernel calls --grid 1 --block 1 --arg i8:1");
        },
    );
}

#[test]
fn sizes_beyond_the_limits_are_refused_under_the_memory_cap() {
    const UNPACKED_SIZE: usize = fatbin::HEADER_BYTES + 56;
    let (fatbins, specimen) = (fatbins(), cubins(|_| true).remove(0).bytes);
    let claim = |rng: &mut Rng| {
        let mut bytes = pick(rng, &fatbins[1..]).clone();
        bytes[UNPACKED_SIZE..][..8]
            .copy_from_slice(&rng.u64(fatbin::MAX_ENTRY_BYTES..).min(1 << rng.u32(30..64)).to_le_bytes());
        bytes
    };
    // A thousand more sections, each of which is the whole file.
    let mut overlapping = specimen.clone();
    let elf = ElfFile64::<Le>::parse(&*specimen).unwrap();
    let (mut header, mut sections) = (*elf.elf_header(), Vec::from_iter(elf.elf_section_table().iter().copied()));
    let mut whole = sections[1];
    whole.sh_offset.set(Le, 0);
    whole.sh_size.set(Le, specimen.len() as u64);
    sections.extend([whole; 1000]);
    header.e_shoff.set(Le, specimen.len() as u64);
    header.e_shnum.set(Le, sections.len() as u16);
    overlapping[..size_of_val(&header)].copy_from_slice(object::bytes_of(&header));
    overlapping.extend(object::bytes_of_slice(&sections));
    assert!(matches!(Cubin::parse(&overlapping), Err(Error::Limit(_))));

    fuzz(20, claim, |bytes| assert!(matches!(fatbin::entries(bytes).unwrap()[0].contents(), Err(Error::TooLarge(_)))));
}
