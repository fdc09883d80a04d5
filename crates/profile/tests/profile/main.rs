//! Spools made by hand around real cubins, turned into profiles and read back.

mod fixture;
mod launches;
mod lines;
