//! A sample of cuBLASLt, whose kernels are large, short of registers, and in part written by hand.

use std::collections::BTreeSet;
use std::fs;

use warpcount_cubin::Cubin;
use warpcount_instrument::{Options, ProbeForm, Verifier, rewrite};
use warpcount_spool::ChannelTerm;

/// One cubin in so many, and of its kernels the first few.
const STEP: usize = 13;
const KERNELS: usize = 2;

#[test]
fn cublas_kernels_round_trip_and_get_verified_twins() {
    check_sample(STEP, false, ProbeForm::Fastest);
}

#[test]
fn and_verified_twins_with_memory_probes() {
    check_sample(3 * STEP, true, ProbeForm::Fastest);
}

#[test]
fn and_verified_twins_whose_blocks_are_out_of_order() {
    check_sample(3 * STEP, true, ProbeForm::Contrary);
}

fn check_sample(step: usize, memory: bool, probe_form: ProbeForm) {
    let library = fs::read(warpcount_testkit::cublas_lt()).unwrap();
    let (mut archs, mut unlinked) = (BTreeSet::new(), 0);
    let mut measured = 0;
    let mut cubins = warpcount_decoder_check::cubins(&library).unwrap();
    cubins.sort_by_key(|entry| entry.arch);
    for entry in cubins.chunk_by(|a, b| a.arch == b.arch).flat_map(|same| same.iter().step_by(step)) {
        let bytes = entry.contents().unwrap();
        let cubin = Cubin::parse(&bytes).unwrap();
        assert!(bytes.starts_with(&cubin.to_bytes()));
        let names: Vec<_> = cubin.kernels().map(|kernel| kernel.name).take(KERNELS).collect();
        let wanted = |name: &str| names.contains(&name);
        let result = rewrite(&cubin, &Options { wanted: &wanted, memory, probe_form, ..Options::default() }).unwrap();
        let rewritten = Cubin::parse(&result.cubin).unwrap();
        let verifier = Verifier::new(&cubin, &rewritten).unwrap();
        for kernel in result.kernels.iter().take(KERNELS) {
            let twin = kernel.twin.as_ref().unwrap_or_else(|refusal| panic!("{}: {refusal}", kernel.name));
            verifier.verify(&kernel.name, twin).unwrap_or_else(|violation| panic!("{}: {violation}", kernel.name));
            // A kernel whose memory probes cannot be made gets a twin too, which must not pass for one that has them.
            let terms = twin.channels().into_iter().flat_map(|channel| channel.terms);
            measured += terms.filter(|(_, term)| *term != ChannelTerm::Unknown).count();
            archs.insert(cubin.arch().0);
            unlinked += usize::from(!cubin.is_linked());
        }
    }
    assert!(
        archs.is_superset(&[75, 80, 86, 89, 90, 100, 120].into()) && (unlinked > 0 || memory),
        "{archs:?}, {unlinked}"
    );
    assert_eq!(measured > 10_000, memory, "{measured}");
}
