//! What a comparison says about a profile as a whole.

use std::collections::BTreeSet;

use warpcount_profile::{NoticeKind, Profile, Run};

pub struct Side {
    pub run: Run,
    /// The words for where its numbers came from.
    pub origins: BTreeSet<&'static str>,
    /// Of its devices, as far as they are known.
    pub architectures: BTreeSet<u32>,
    /// Why launches may be missing or wrong.
    pub(super) gaps: Vec<String>,
}

impl Side {
    pub(super) fn of(profile: &Profile) -> Self {
        let gaps = profile.notices.iter().filter(|notice| notice.kind != NoticeKind::Note);
        let devices = profile.processes().flat_map(|process| &process.devices);
        Self {
            run: profile.run.clone(),
            origins: profile.processes().map(|process| process.origin.word()).collect(),
            architectures: devices.map(|device| device.arch).filter(|&arch| arch != 0).collect(),
            gaps: gaps.map(|notice| notice.message.clone()).collect(),
        }
    }
}
