//! Which kernel of the new profile is which of the old.
//!
//! Each step gives a key to the kernels that are still alone, and pairs two if no other on either side has their key.
//! The steps go from the strongest evidence to the weakest, and none depends on the order of the launches.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::census::Launched;
use super::names::StableName;

/// Positions among the kernels of the old and of the new profile.
pub(super) type Choice = [Vec<usize>; 2];

type Spelling = fn(&StableName) -> Cow<'_, str>;

/// What is left of a name whose parameters, template arguments or namespaces have changed.
const LOOSER_SPELLINGS: [Spelling; 3] =
    [|name| name.short.as_str().into(), |name| name.plain().into(), |name| name.bare().into()];

pub(super) struct Pairing<'a> {
    pub kernels: [&'a [Launched<'a>]; 2],
    /// For each kernel, the number of its row in the comparison, once it has one.
    rows: [Vec<Option<usize>>; 2],
    row_count: usize,
}

/// Whether a step also takes several kernels of one side together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Members {
    One,
    Any,
}

impl<'a> Pairing<'a> {
    pub fn new(kernels: [&'a [Launched<'a>]; 2]) -> Self {
        Self { kernels, rows: kernels.map(|side| vec![None; side.len()]), row_count: 0 }
    }

    pub fn is_alone(&self, side: usize, position: usize) -> bool {
        self.rows[side][position].is_none()
    }

    /// Pairs kernels that the user has named, whatever their names are. Gives whether there was a pair among them.
    pub fn pair_chosen(&mut self, mut chosen: Choice) -> bool {
        let rows_before = self.row_count;
        let has_one_name = |side: usize| {
            let names = chosen[side].iter().map(|&position| &self.kernels[side][position].name);
            names.clone().zip(names.skip(1)).all(|(name, next)| name == next)
        };
        if has_one_name(0) && has_one_name(1) {
            self.pair_namesakes(&mut chosen, |_| "".into());
        } else {
            // A template or a set of overloads was renamed, and its members keep their arguments.
            self.pair_namesakes(&mut chosen, |name| name.arguments().into());
            self.pair_similar(&mut chosen, |name| name.template_arguments().into());
            self.pair_similar(&mut chosen, |_| "".into());
        }
        self.row_count != rows_before
    }

    /// Pairs the rest, and gives the row of each kernel and the number of rows. A kernel without a partner has a row
    /// to itself.
    pub fn finish(mut self) -> ([Vec<usize>; 2], usize) {
        let mut alone = [0, 1].map(|side| Vec::from_iter(0..self.kernels[side].len()));
        self.forget_paired(&mut alone);
        self.pair_namesakes(&mut alone, |name| name.signature.as_str().into());
        for spelling in LOOSER_SPELLINGS {
            self.pair_similar(&mut alone, spelling);
        }
        self.step(&mut alone, Members::One, Launched::code_hash);

        let mut row_count = self.row_count;
        let mut own_row = || {
            row_count += 1;
            row_count - 1
        };
        let rows = self.rows.map(|side| side.into_iter().map(|row| row.unwrap_or_else(&mut own_row)).collect());
        (rows, row_count)
    }

    /// Static kernels of different files may share a signature, and Triton's variants do. Those that nothing tells
    /// apart share a row.
    fn pair_namesakes(&mut self, among: &mut Choice, spell: Spelling) {
        let mut namesakes = self.pair_similar(among, spell);
        self.step(&mut namesakes, Members::One, |it| Some((spell(&it.name), &it.kernel.name)));
        self.step(&mut namesakes, Members::One, |it| {
            Some((spell(&it.name), it.shape, it.kernel.code.as_ref().map(|code| code.arch)))
        });
        self.step(&mut namesakes, Members::Any, |it| Some(spell(&it.name)));
        self.forget_paired(among);
    }

    /// Where several kernels are spelled alike, their files and their code decide. Gives those that are still alone
    /// although the other side had their spelling.
    fn pair_similar(&mut self, among: &mut Choice, spell: Spelling) -> Choice {
        let mut alike = self.spelled_alike(among, spell);
        self.step(&mut alike, Members::One, |it| Some((spell(&it.name), &it.file, it.code_hash())));
        self.step(&mut alike, Members::One, |it| Some((spell(&it.name), it.file.as_ref()?)));
        self.step(&mut alike, Members::One, |it| Some((spell(&it.name), it.code_hash()?)));
        self.step(&mut alike, Members::One, |it| Some(spell(&it.name)));
        self.forget_paired(among);
        alike
    }

    /// The kernels whose spelling some kernel of the other side has too. The steps need look at no others.
    fn spelled_alike(&self, among: &Choice, spell: Spelling) -> Choice {
        let spelling = |side: usize, position: usize| spell(&self.kernels[side][position].name);
        let with_partners = |side: usize, others: &[usize]| {
            let wanted: HashSet<_> = others.iter().map(|&position| spelling(1 - side, position)).collect();
            Vec::from_iter(among[side].iter().copied().filter(|&position| wanted.contains(&spelling(side, position))))
        };
        let old = with_partners(0, &among[1]);
        let new = with_partners(1, &old);
        [old, new]
    }

    /// A kernel without a key takes no part. Those that get a row leave `among`.
    fn step<K: Eq + Hash>(
        &mut self,
        among: &mut Choice,
        members: Members,
        key: impl Fn(&'a Launched<'a>) -> Option<K>,
    ) {
        #[derive(Default)]
        struct Owners {
            counts: [usize; 2],
            row: Option<usize>,
        }

        if among.iter().any(Vec::is_empty) {
            return;
        }
        let kernels = self.kernels;
        let keyed = || {
            let all = (0..2).flat_map(|side| among[side].iter().map(move |&position| (side, position)));
            all.filter_map(|(side, position)| Some((side, position, key(&kernels[side][position])?)))
        };
        let mut by_key = HashMap::<K, Owners>::new();
        for (side, _, key) in keyed() {
            by_key.entry(key).or_default().counts[side] += 1;
        }
        let fits = |owners: &&mut Owners| match members {
            Members::One => owners.counts == [1, 1],
            Members::Any => !owners.counts.contains(&0),
        };
        for (side, position, key) in keyed() {
            let Some(owners) = by_key.get_mut(&key).filter(fits) else { continue };
            if owners.row.is_none() {
                owners.row = Some(self.row_count);
                self.row_count += 1;
            }
            self.rows[side][position] = owners.row;
        }
        self.forget_paired(among);
    }

    fn forget_paired(&self, among: &mut Choice) {
        for (side, positions) in among.iter_mut().enumerate() {
            positions.retain(|&position| self.is_alone(side, position));
        }
    }
}
