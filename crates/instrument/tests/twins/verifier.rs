//! The verifier passes every kind of instruction, and catches each kind of fault.

use warpcount_cubin::{Cubin, Editor};
use warpcount_instrument::{Options, ProbeForm, Refusal, Twin, Verifier, rewrite};
use warpcount_sass::encode::{self, Condition};
use warpcount_sass::{Control, Family, Field, Word, decode, with_distance};
use warpcount_testkit::GOLDEN_FLAGS;

use crate::Case;

pub type Change<'a> = &'a dyn Fn(Word) -> Word;

/// The same cubin, with one word of a kernel changed.
fn with_word(bytes: &[u8], kernel: &str, position: usize, change: impl Fn(Word) -> Word) -> Vec<u8> {
    let cubin = Cubin::parse(bytes).unwrap();
    let mut editor = Editor::new(&cubin).unwrap();
    let code = editor.data_mut(cubin.kernels().find(|each| each.name == kernel).unwrap().text);
    let word = change(Word::all(code).nth(position).unwrap());
    code[position * 16..][..16].copy_from_slice(&word.to_bytes());
    editor.finish()
}

/// Finds the last run of these instructions, and in it the one at `within`.
pub fn last_of(run: &[&str], within: usize) -> impl Fn(&Twin, &[&str]) -> usize {
    move |_, mnemonics| mnemonics.windows(run.len()).rposition(|found| found == run).expect(run[0]) + within
}

/// What the verifier says once one word in the twin of `kernel` is changed. `find` gets the twin's mnemonics.
pub fn verdict_at(
    case: &Case,
    kernel: &str,
    find: impl Fn(&Twin, &[&str]) -> usize,
    change: impl Fn(Word) -> Word,
) -> String {
    let (name, twin) = case.twins.iter().find(|(name, _)| name.contains(kernel)).unwrap();
    let cubin = Cubin::parse(&case.rewritten).unwrap();
    let words = Word::all(cubin.code(cubin.kernels().find(|each| each.name == twin.name).unwrap()));
    let position = find(twin, &words.map(|word| decode(word, Family::Hopper).unwrap().mnemonic).collect::<Vec<_>>());
    let damaged = with_word(&case.rewritten, &twin.name, position, change);
    let (original, damaged) = (Cubin::parse(&case.original).unwrap(), Cubin::parse(&damaged).unwrap());
    Verifier::new(&original, &damaged)
        .unwrap()
        .verify(name, twin)
        .map_or_else(|violation| violation.to_string(), |()| "passed".into())
}

#[test]
fn faults_in_a_twin_are_found() {
    let case = |probe_form| Case::new("corpus/basics.cu", GOLDEN_FLAGS, probe_form);
    let (fast, borrowed, spilled) =
        (case(ProbeForm::Fastest), case(ProbeForm::BorrowedRegisters), case(ProbeForm::Spilled));
    let control = |change: fn(Control) -> Control| move |word: Word| word.with_control(change(word.control()));
    let destination = |register| move |word: Word| word.with(Field::new(16, 8), register);
    let faults: [(&Case, &str, Change<'_>, &str); 12] = [
        (&fast, "UPOPC", &|word| word.stalling(2), "reads a result too early"),
        (&fast, "UPOPC", &destination(4), "writes a register that it may not"),
        (&fast, "REDG", &|word| word.with(encode::MEMORY_OFFSET, 8), "wrong histogram"),
        (&fast, "VOTEU", &|word| word.with(Field::new(87, 4), 15), "not counted"),
        (&fast, "BRA", &|word| with_distance(word, Family::Hopper, 0).unwrap(), "wrong target"),
        (&fast, "DADD", &|word| word.guarded(Condition::is(0)), "has changed"),
        (&fast, "STG", &|word| word.stalling(9), "has changed"),
        (&fast, "S2UR", &control(|control| Control { write_scoreboard: None, ..control }), "not waited for"),
        (&borrowed, "REDG", &control(|control| Control { read_scoreboard: None, ..control }), "that it may not"),
        (&borrowed, "R2UR", &|word| word.guarded(Condition::TRUE), "unknown lane"),
        (&spilled, "STL", &|word| word.with(encode::MEMORY_OFFSET, 0), "outside its part of the stack"),
        (&spilled, "LDL", &control(|control| Control { write_scoreboard: None, ..control }), "in flight"),
    ];
    for (case, mnemonic, change, expected) in faults {
        let verdict = verdict_at(case, "vec_add", last_of(&[mnemonic], 0), change);
        assert!(verdict.contains(expected), "{mnemonic}: {verdict}");
    }
    assert_eq!(verdict_at(&fast, "vec_add", last_of(&["UIMAD"], 0), |word| word), "passed");
}

#[test]
fn a_shortcut_with_another_condition_is_found() {
    let case = Case::new("corpus/basics.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    // The shortcut of `@P0 EXIT`, made to let groups pass unless all their lanes exit.
    let shortcut = |twin: &Twin, _: &[&str]| twin.positions[6] as usize + 1;
    let verdict = verdict_at(&case, "vec_add", shortcut, |word| word.with(Field::new(84, 1), 0));
    assert!(verdict.contains("wrong condition"), "{verdict}");
}

#[test]
fn faults_in_counting_rounds_are_found() {
    let case = Case::new("programs/shapes.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    let faults: [(usize, Change<'_>, &str); 2] =
        [(4, &|_| encode::nop(), "added twice"), (0, &|word| word.stalling(2), "rounds too early")];
    for (within, change, expected) in faults {
        let verdict = verdict_at(&case, "halves", last_of(&["NOP", "MOV", "MOV", "REDG", "UIMAD"], within), change);
        assert!(verdict.contains(expected), "{verdict}");
    }
}

#[test]
fn faults_in_a_filter_are_found() {
    let case = Case::new("corpus/bench.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    // The last guarded load has a filter, behind which stand a probe, a way back, a vote, and the jump back.
    let filter = last_of(&["BRA", "LDG"], 0);
    let aside = |within| last_of(&["REDG", "BRA", "VOTEU", "UPOPC", "UIMAD", "REDG", "REDG", "BRA"], within);
    let negate = |bit: u32| move |word: Word| Word(word.0 ^ 1 << bit);
    let verdicts = [
        (verdict_at(&case, "stencil", &filter, negate(15)), "wrong condition"),
        (verdict_at(&case, "stencil", &filter, negate(84)), "wrong condition"),
        (verdict_at(&case, "stencil", aside(1), negate(15)), "wrong condition"),
        (verdict_at(&case, "stencil", aside(2), negate(90)), "wrong condition"),
        (verdict_at(&case, "stencil", aside(5), |_| encode::nop()), "not marked"),
        // That filter comes before the start's probe, so the groups that go aside set up and mark their row.
        (verdict_at(&case, "stencil", last_of(&["ELECT"], 0), |_| encode::nop()), "inherits"),
        (verdict_at(&case, "stencil", last_of(&["REDG", "REDG", "BRA", "VOTEU"], 0), |_| encode::nop()), "not marked"),
        (verdict_at(&case, "stencil", aside(7), |word| with_distance(word, Family::Hopper, -16).unwrap()), "lead back"),
    ];
    for (verdict, expected) in verdicts {
        assert!(verdict.contains(expected), "{verdict}");
    }
}

#[test]
fn a_probe_that_takes_a_live_predicate_is_found() {
    let case = Case::new("corpus/basics.cu", GOLDEN_FLAGS, ProbeForm::DeadRegisters);
    // The probe of `@P0 EXIT`, made to elect into P0.
    let elect =
        |twin: &Twin, mnemonics: &[&str]| last_of(&["ELECT"], 0)(twin, &mnemonics[..twin.positions[7] as usize]);
    let verdict = verdict_at(&case, "vec_add", elect, |word| word.with(Field::new(81, 3), 0));
    assert!(verdict.contains("not restored"), "{verdict}");
}

#[test]
fn restoring_a_predicate_with_r2p_during_a_shuffle_is_found() {
    let case = Case::new("programs/shapes.cu", GOLDEN_FLAGS, ProbeForm::SavedPredicate);
    // `R2P PR, Ra, mask`, of the same register and for the same predicate.
    let with_r2p = |word: Word| {
        let (register, predicate) = (word.get(Field::new(24, 8)), word.get(Field::new(81, 3)));
        let r2p = Word(0x7804).with(Field::new(24, 8), register).with(Field::new(32, 32), 1 << predicate);
        r2p.with_control(word.control())
    };
    let restores = |mnemonics: &[&str]| -> Vec<usize> {
        (1..mnemonics.len()).filter(|&at| mnemonics[at - 1..=at] == ["REDG", "ISETP"]).collect()
    };
    let verdict = |number: usize| verdict_at(&case, "scan", |_, mnemonics| restores(mnemonics)[number], with_r2p);
    // The first probe comes before any shuffle, and there the old instruction does no harm.
    assert_eq!(verdict(0), "passed");
    assert!((1..=10).any(|number| verdict(number).contains("R2P writes all predicates")));
}

#[test]
fn an_unknown_instruction_costs_only_its_own_kernel() {
    let case = Case::new("corpus/basics.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    let strange = with_word(&case.original, &case.twins[1].0, 2, |word| word.with(Field::OPCODE, 0));
    let kernels = rewrite(&Cubin::parse(&strange).unwrap(), &Options::default()).unwrap().kernels;
    assert!(matches!(kernels[1].twin, Err(Refusal::Instruction { offset: 0x20, .. })));
    assert_eq!(kernels.iter().filter(|kernel| kernel.twin.is_ok()).count(), 3);
}

#[test]
fn a_branch_that_is_never_taken_may_name_a_predicate() {
    let case = Case::new("corpus/control.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    let cubin = Cubin::parse(&case.original).unwrap();
    let is_guarded_branch = |word: Word| word.opcode() == 0x947 && word.get(Field::GUARD) != 7;
    let find = |kernel| Some((kernel, Word::all(cubin.code(kernel)).position(is_guarded_branch)?));
    let (kernel, position) = cubin.kernels().find_map(find).unwrap();
    // `@!PT BRA P0`, as cuBLAS's fp8 products have it.
    let never = |word: Word| word.guarded(Condition::TRUE.negation()).with(Field::new(87, 4), 0);
    Case::with("never".into(), with_word(&case.original, kernel.name, position, never), &Options::default());
}

#[test]
fn threads_do_not_change_the_result() {
    let case = Case::new("corpus/control.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    let result = rewrite(&Cubin::parse(&case.original).unwrap(), &Options { threads: 3, ..Options::default() });
    assert!(case.twins.len() > 3 && result.unwrap().cubin == case.rewritten);
}

#[test]
fn every_kind_of_instruction_gets_a_twin() {
    for arch in ["-arch=sm_75", "-arch=sm_80", "-arch=sm_90a", "-arch=sm_100a", "-arch=sm_120a"] {
        for probe_form in [ProbeForm::Fastest, ProbeForm::Spilled] {
            assert!(Case::new("programs/instructions/instructions.cu", &[arch], probe_form).twins.len() > 3);
        }
    }
}
