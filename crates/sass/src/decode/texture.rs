//! Textures and surfaces.

use super::table::Row;

pub const ROWS: &[Row] = &[];
