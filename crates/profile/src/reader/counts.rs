//! The counts of instructions, for one launch or summed over many.

use std::collections::BTreeMap;

use warpcount_spool::Probes;

use crate::counts::ProbeSums;
use crate::*;

/// Launches wait here, so that the bins that they share are read once for many, and in the order of the file.
type Gathered = BTreeMap<(CountsId, KernelId), u64>;
const MOST_GATHERED: usize = 1 << 16;

/// A kernel has several probe maps if it was counted in several ways.
pub(super) type KernelSums = BTreeMap<KernelId, BTreeMap<ProbeMapId, ProbeSums>>;

type Bins = Vec<(u32, u64)>;

impl Profile {
    /// The counts of one launch, for each instruction of [`Profile::functions`].
    pub fn launch_counts(&self, counts: CountsId) -> Result<Vec<InstructionCounts>, Error> {
        let ((map, bins), mut sums) = (self.bins(counts)?, ProbeSums::default());
        sums.add(&bins, 1);
        Ok(self.probes(map)?.into_iter().map(|probes| sums.instruction(probes)).collect())
    }

    /// Visits each kernel that has counted launches in the selection, with the sum of their counts for each
    /// instruction of [`Profile::functions`]. Asked again for the same selection, it reads no launch.
    pub fn for_each_kernel_sum<E: From<Error>>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(KernelId, Vec<InstructionCounts>) -> Result<(), E>,
    ) -> Result<(), E> {
        let kernels = match self.latest_sums.get(selection) {
            Some(kernels) => kernels,
            None => self.latest_sums.keep(selection, self.probe_sums(selection)?),
        };
        for (&kernel, maps) in kernels.iter() {
            let mut instructions = Vec::new();
            for (&map, sums) in maps {
                let probes = self.probes(map)?;
                instructions.resize(probes.len(), InstructionCounts::default());
                instructions.iter_mut().zip(probes).for_each(|(sum, probes)| sum.add(&sums.instruction(probes)));
            }
            visit(kernel, instructions)?;
        }
        Ok(())
    }

    fn probe_sums(&self, selection: &Selection) -> Result<KernelSums, Error> {
        let (mut kernels, mut gathered) = (KernelSums::new(), Gathered::new());
        self.for_each_group(selection, |launch, launches| {
            if let Outcome::Counted { counts, .. } = launch.outcome {
                *gathered.entry((counts, launch.kernel)).or_default() += launches;
            }
            if gathered.len() == MOST_GATHERED {
                self.add_gathered(&mut kernels, std::mem::take(&mut gathered))?;
            }
            Ok::<_, Error>(())
        })?;
        self.add_gathered(&mut kernels, gathered)?;
        Ok(kernels)
    }

    fn add_gathered(&self, kernels: &mut KernelSums, gathered: Gathered) -> Result<(), Error> {
        for ((counts, kernel), launches) in gathered {
            let (map, bins) = self.bins(counts)?;
            kernels.entry(kernel).or_default().entry(map).or_default().add(&bins, launches);
        }
        Ok(())
    }

    fn bins(&self, counts: CountsId) -> Result<(ProbeMapId, Bins), Error> {
        let (map, bins): (_, Vec<u8>) = self.row("SELECT probe_map, bins FROM counts WHERE id = ?", counts.0)?;
        Ok((map, postcard::from_bytes(&bins)?))
    }

    fn probes(&self, map: ProbeMapId) -> Result<Vec<Probes>, Error> {
        let (probes,): (Vec<u8>,) = self.row("SELECT probes FROM probe_maps WHERE id = ?", map.0)?;
        Ok(postcard::from_bytes(&probes)?)
    }
}
