//! The readings of a launch or a summary.

use crate::readings::{StoredNames, StoredReadings};
use crate::*;

impl Profile {
    pub fn readings(&self, id: ReadingsId) -> Result<Readings, Error> {
        let query = "SELECT launches, list, body FROM readings JOIN reading_names ON reading_names.id = names
                     WHERE readings.id = ?";
        let (launches, names, body): (Option<i64>, Vec<u8>, Vec<u8>) =
            self.database.prepare_cached(query)?.query_row([id], |row| row.try_into())?;
        let names: StoredNames = postcard::from_bytes(&names)?;
        let (figures, opcodes, instructions): StoredReadings = postcard::from_bytes(&body)?;
        if names.len() != figures.len() {
            return Err(Error::Damaged("readings and their names differ in number"));
        }
        let reading = |((name, alias, unit, statistic), figure)| Reading { name, alias, unit, statistic, figure };
        let values = names.into_iter().zip(figures).map(reading).collect();
        Ok(Readings { span: launches.into(), values, opcodes, instructions })
    }
}
