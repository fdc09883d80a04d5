//! Each way to go wrong stops the launch, and names its cause and its thread.

use warpcount_emulator::{Access, Cause, Deadlock, Fault, Launch, LaunchError, Operation, Refusal, Space};

use crate::{ARRAY_BYTES, Fixture, Transcript};

fn fault(fixture: &Fixture, kernel: &str, transcript: &Transcript) -> Fault {
    match fixture.launch(kernel, 2, transcript) {
        Err(LaunchError::Fault(fault)) => *fault,
        other => panic!("{kernel} gave {other:?}"),
    }
}

/// Checks who is blamed, and for which kind of instruction.
fn cause(fixture: &Fixture, kernel: &str, opcode: &str) -> Cause {
    let fault = fault(fixture, kernel, &Transcript::default());
    assert_eq!((fault.kernel.as_str(), fault.block, fault.thread), (kernel, [1, 0, 0], [37, 0, 0]), "{fault}");
    assert!(fault.instruction.contains(opcode), "{fault}");
    fault.cause
}

#[test]
fn global_accesses_are_checked_to_the_byte() {
    let fixture = Fixture::new(1);
    let (array, nearest) = (fixture.array, fixture.device.memory().find(fixture.array));
    let access = |operation, address, bytes| Access { operation, space: Space::Global, address, bytes };

    let past = Cause::OutOfBounds { access: access(Operation::Read, array + ARRAY_BYTES, 4), nearest };
    assert_eq!(cause(&fixture, "read_past_the_end", "LDG"), past);
    assert!(past.to_string().ends_with("(offset 256 in an allocation of 256 bytes)"), "{past}");
    let before = Cause::OutOfBounds { access: access(Operation::Write, array - 4, 4), nearest };
    assert_eq!(cause(&fixture, "write_before_the_start", "STG"), before);
    let null = Cause::OutOfBounds { access: access(Operation::Atomic, 0, 4), nearest: None };
    assert_eq!(cause(&fixture, "atomic_on_null", "RED"), null);
    assert_eq!(cause(&fixture, "misaligned", "STG"), Cause::Misaligned(access(Operation::Write, array + 4, 8)));
}

#[test]
fn freed_memory_is_out_of_bounds() {
    let fixture = Fixture::new(1);
    fixture.launch("odd_lengths", 1, &Transcript::default()).unwrap();
    fixture.device.memory().free(fixture.array).unwrap();
    assert!(matches!(fault(&fixture, "odd_lengths", &Transcript::default()).cause, Cause::OutOfBounds { .. }));
}

#[test]
fn shared_and_local_accesses_are_checked() {
    let fixture = Fixture::new(1);
    for (kernel, opcode, space) in [("past_shared", "STS", Space::Shared), ("past_the_stack", "STL", Space::Local)] {
        let cause = cause(&fixture, kernel, opcode);
        assert!(matches!(cause, Cause::OutOfBounds { access, .. } if access.space == space), "{cause}");
    }
    assert_eq!(cause(&fixture, "endless_recursion", "STL"), Cause::StackOverflow);
}

#[test]
fn a_call_of_data_is_a_bad_jump() {
    assert!(matches!(cause(&Fixture::new(1), "wild_call", "CALL"), Cause::BadJump(_)));
}

#[test]
fn kernels_can_stop_themselves() {
    let (fixture, transcript) = (Fixture::new(1), Transcript::default());
    assert_eq!(cause(&fixture, "trap", "BPT"), Cause::Trap);
    assert_eq!(cause(&fixture, "bad_free", "CALL"), Cause::BadFree(fixture.array));
    assert_eq!(fault(&fixture, "assertion", &transcript).cause, Cause::Assertion);
    let text = String::from_utf8(transcript.0.into_inner().unwrap()).unwrap();
    assert!(text.ends_with(": block: [1,0,0], thread: [37,0,0] Assertion `!CULPRIT` failed.\n"), "{text}");
}

#[test]
fn an_unsupported_instruction_matters_only_if_it_runs() {
    let fixture = Fixture::new(1);
    fixture.launch("texture_fetch", 1, &Transcript::default()).unwrap();
    assert!(matches!(cause(&fixture, "texture_fetch", "TLD"), Cause::UnsupportedInstruction(_)));
}

#[test]
fn deadlocks_are_found() {
    let fixture = Fixture::new(2);
    assert_eq!(cause(&fixture, "spin", ""), Cause::Deadlock(Deadlock::Spin));
    let crossed = fault(&fixture, "crossed_barriers", &Transcript::default());
    assert!(crossed.instruction.contains("BAR.SYNC"), "{crossed}");
    assert_eq!((crossed.cause, crossed.block), (Cause::Deadlock(Deadlock::Barrier), [1, 0, 0]));
}

#[test]
fn launches_that_a_device_refuses_do_not_run() {
    let kernel = Fixture::new(1).module.kernel("trap").unwrap();
    let sound = Launch::new([2, 1, 1], [64, 1, 1], &[0; 8]);
    for (launch, refusal) in [
        (Launch { grid: [1, 0, 1], ..sound }, Refusal::Grid([1, 0, 1])),
        (Launch { block: [33, 32, 1], ..sound }, Refusal::Block([33, 32, 1])),
        (Launch { cluster: Some([3, 1, 1]), ..sound }, Refusal::Cluster([3, 1, 1])),
        (Launch { dynamic_shared_bytes: 1 << 20, ..sound }, Refusal::SharedMemory(1 << 20)),
        (Launch { grid: [5000, 1, 1], cooperative: true, ..sound }, Refusal::Cooperative(132 * 32)),
        (Launch { parameters: &[0; 4], ..sound }, Refusal::Parameters { expected: 8, given: 4 }),
    ] {
        assert_eq!(kernel.launch(&launch, &Transcript::default()), Err(refusal.into()));
    }
}
