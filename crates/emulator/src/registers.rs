//! A warp's rows, reached without bounds checks: operands are found a billion times a second.
//!
//! Only a program's layout makes sources and destinations, and it counts the rows that it hands out.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use crate::launch::Context;
use crate::rows::{Destination, Mask, Row, Source, join};

pub struct Registers<'a> {
    /// The warp's own rows, then the launch's constant ones, which are never written.
    tables: [*mut Row; 2],
    borrowed: PhantomData<&'a mut [Row]>,
}

impl<'a> Registers<'a> {
    /// For the steps and transfers of the context's own program.
    pub fn new(own: &'a mut [Row], context: &'a Context) -> Self {
        let program = &context.kernel.program;
        assert!(own.len() == program.rows_per_warp && context.constants.len() == program.constants.len());
        Self { tables: [own.as_mut_ptr(), context.constants.as_ptr().cast_mut()], borrowed: PhantomData }
    }

    #[inline(always)]
    pub fn read(&self, source: Source) -> &Row {
        // SAFETY: `new` has checked that both tables have all the rows of the program that `source` belongs to.
        unsafe { &*self.tables[usize::from(source.constant)].byte_add(source.offset as usize) }
    }

    #[inline(always)]
    pub fn write(&mut self, destination: Destination, value: &Row, mask: Mask) {
        // SAFETY: as in `read`; and the warp's own rows are borrowed exclusively.
        let row = unsafe { &mut *self.tables[0].byte_add(destination.offset as usize) };
        row.merge(value, mask | destination.forced);
    }

    /// One lane of a pair.
    #[inline(always)]
    pub fn wide(&self, [low, high]: [Source; 2], lane: usize) -> u64 {
        join(self.read(low)[lane], self.read(high)[lane])
    }
}
