//! The kernels that one profile launched, with all that helps to recognise them in another. It reads no figures.

use std::collections::BTreeMap;

use warpcount_metrics::Tally;
use warpcount_profile::{Error, Kernel, KernelId, Outcome, Profile, Selection};

use super::names::StableName;

/// A kernel that has selected launches.
pub(super) struct Launched<'a> {
    pub kernel: &'a Kernel,
    pub name: StableName,
    /// The name of the source file that defines it. Its folder says nothing, since checkouts differ.
    pub file: Option<String>,
    /// The grid and the block of its first launch.
    pub shape: [[u32; 3]; 2],
    /// Uncounted ones too.
    pub launches: u64,
    /// The number of launches by reason.
    pub uncounted: BTreeMap<String, u64>,
}

impl<'a> Launched<'a> {
    pub fn code_hash(&self) -> Option<&'a str> {
        self.kernel.code.as_ref().map(|code| code.hash.as_str())
    }
}

/// In the order of their first launches.
pub(super) fn take<'a>(profile: &'a Profile, selection: &Selection) -> Result<Vec<Launched<'a>>, Error> {
    let mut kernels = Vec::new();
    let mut positions = BTreeMap::new();
    profile.for_each_group(selection, |launch, times| {
        let position = *positions.entry(launch.kernel).or_insert(kernels.len());
        if position == kernels.len() {
            let kernel = profile.kernel(launch.kernel)?;
            kernels.push(Launched {
                kernel,
                name: StableName::of(&kernel.name),
                file: if kernel.code.is_some() { defining_file(profile, kernel.id)? } else { None },
                shape: [launch.grid, launch.block],
                launches: 0,
                uncounted: BTreeMap::new(),
            });
        }
        let kernel = &mut kernels[position];
        let mut tally = Tally::default();
        tally.add_series(&launch.outcome, times);
        kernel.launches = kernel.launches.saturating_add(tally.launches);
        if let Outcome::Uncounted { reason } = &launch.outcome {
            *kernel.uncounted.entry(reason.clone()).or_default() += times;
        }
        Ok::<_, Error>(())
    })?;
    Ok(kernels)
}

/// Whatever is inlined into a kernel, the outermost frame of any of its instructions is in its own body.
fn defining_file(profile: &Profile, kernel: KernelId) -> Result<Option<String>, Error> {
    let functions = profile.functions(kernel)?;
    let location = functions.first().and_then(|own| own.instructions.iter().find_map(|it| it.location));
    let Some(location) = location else { return Ok(None) };
    let outermost = profile.stack(location)?.pop();
    Ok(outermost.and_then(|frame| frame.path.rsplit('/').next().map(str::to_owned)))
}
