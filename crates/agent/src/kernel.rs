//! A rewritten cubin, and its kernels with their twins.

use std::sync::{Arc, OnceLock};

use warpcount_cubin::{Cubin, TileKernel};
use warpcount_inject::{KernelCode, KernelEntry, Recorder};
use warpcount_instrument::{Frugality, Options, Twin, Verifier, rewrite};
use warpcount_spool::{Code, ModuleHash};

use crate::children::Family;
use crate::compare::Forms;
use crate::error::{Error, Result};
use crate::worker::with_helpers;

/// In the name of every twin, before its cubin's hash.
pub const TWIN_MARK: &str = "_warpcount_";
/// A smaller cubin takes hardly longer than starting threads.
const PARALLEL_BYTES: usize = 256 << 10;

pub type Bytes = Arc<Vec<u8>>;

/// One cubin, before and after.
pub struct Rewriting {
    pub original: Bytes,
    pub rewritten: Vec<u8>,
    /// What the spool gets: the original, or the whole cubin that it was cut from.
    recorded: Bytes,
    hash: ModuleHash,
    /// The further twins that `warpcount check` tries.
    pub forms: Forms,
    pub family: Family,
}

pub struct Kernel {
    pub entry: KernelEntry,
    pub twin: Result<Twin>,
    pub cubin: Arc<Rewriting>,
    tile: Option<TileKernel>,
    verdict: OnceLock<Result<()>>,
}

impl Rewriting {
    pub fn new(recorder: &Recorder, original: Bytes, recorded: Bytes) -> Result<(Arc<Self>, Vec<Arc<Kernel>>)> {
        let hash = ModuleHash::of(&recorded);
        let frugality: Frugality =
            std::env::var(Frugality::VARIABLE).ok().and_then(|name| name.parse().ok()).unwrap_or_default();
        // Two modules may have kernels of one name. The hash tells whose twin a module holds.
        let suffix = format!("{TWIN_MARK}{:016x}", hash.0 as u64);
        let wanted = |name: &str| recorder.kernel(name).is_wanted();
        let parsed = Cubin::parse(&original)?;
        let rewrite = |threads| {
            rewrite(&parsed, &Options { suffix: &suffix, wanted: &wanted, frugality, observed: None, threads })
        };
        let is_large = original.len() >= PARALLEL_BYTES && parsed.kernels().count() > 1;
        let result = if is_large { with_helpers(rewrite) } else { rewrite(1) }?;
        let tiles: Vec<_> = parsed.kernels().map(|kernel| parsed.tile_kernel(kernel).ok().flatten()).collect();
        let (forms, rewritten) = Forms::add(recorder, &result.kernels, result.cubin, frugality, &suffix)?;
        let (family, rewritten) = Family::new(rewritten, &result.kernels, &suffix)?;
        let cubin = Arc::new(Self { original, rewritten, recorded, hash, forms, family });
        let kernels = result.kernels.into_iter().zip(tiles).map(|(kernel, tile)| {
            Arc::new(Kernel {
                entry: recorder.kernel(&kernel.name),
                twin: kernel.twin.map_err(|refusal| Error::Refused(Arc::new(refusal))),
                cubin: Arc::clone(&cubin),
                tile,
                verdict: OnceLock::new(),
            })
        });
        let kernels = kernels.collect();
        Ok((cubin, kernels))
    }

    /// The cubin as the rewriter left it.
    pub fn to_verify(&self) -> &[u8] {
        self.family.unredirected.as_ref().unwrap_or(&self.rewritten)
    }
}

impl Kernel {
    /// The twin, once the verifier has passed it. Most kernels never run, so that is left until one does.
    pub fn verified_twin(&self) -> Result<&Twin> {
        let twin = self.twin.as_ref().map_err(Clone::clone)?;
        let verify = || {
            let (original, rewritten) = (Cubin::parse(&self.cubin.original)?, Cubin::parse(self.cubin.to_verify())?);
            Verifier::new(&original, &rewritten)?
                .verify(self.entry.name(), twin)
                .map_err(|violation| Error::Unverified(Arc::new(violation)))
        };
        self.verdict.get_or_init(verify).clone().map(|()| twin)
    }

    /// The block that runs when the program asks for `asked`.
    pub fn block_for(&self, asked: [u32; 3]) -> [u32; 3] {
        self.tile.map_or(asked, |tile| tile.block_for(asked))
    }

    pub fn code(&self) -> Option<KernelCode<'_>> {
        let functions = self.twin.as_ref().ok()?.functions();
        Some(KernelCode { cubin: &self.cubin.recorded, code: Code { module: self.cubin.hash, functions } })
    }
}
