//! What each word of a twin is to the kernel. The verifier holds the code against this.

/// With the index of one of the kernel's instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Copy(u32),
    /// The kernel is about to run that instruction.
    Inserted(u32),
}

impl Role {
    pub fn index(self) -> usize {
        let (Role::Copy(index) | Role::Inserted(index)) = self;
        index as usize
    }
}

/// From the prologue on, up to the table.
#[derive(Clone, Debug)]
pub struct Roles {
    /// The role of each run's first word, and its length. Within a run, copies follow the kernel's order.
    runs: Vec<(Role, u32)>,
    words: usize,
}

impl Roles {
    pub fn with_capacity(runs: usize) -> Self {
        Self { runs: Vec::with_capacity(runs), words: 0 }
    }

    /// Gives a role to the words that have none yet, of so many in all.
    pub fn extend_to(&mut self, words: usize, first: Role) {
        if words > self.words {
            self.runs.push((first, (words - self.words) as u32));
            self.words = words;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Role> {
        self.runs.iter().flat_map(|&(first, length)| {
            (0..length).map(move |step| if let Role::Copy(index) = first { Role::Copy(index + step) } else { first })
        })
    }
}
