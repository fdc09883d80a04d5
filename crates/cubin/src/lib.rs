//! Fatbins and cubins, read and written. Everything here takes bytes, and trusts none of them.

pub mod attribute;
mod bind;
mod calls;
mod edit;
mod elf;
mod error;
mod extract;
pub mod fatbin;
mod function;
pub mod lines;
mod names;
mod relocation;
mod symbol;
mod tile;
mod write;

pub use calls::CallGraph;
pub use edit::Editor;
pub use elf::{Cubin, Dialect, Section, SectionIndex, elf_length, is_elf};
pub use error::Error;
pub use function::{Function, Parameter, ParameterBank};
pub use relocation::Relocation;
pub use symbol::{Symbol, SymbolIndex};
pub use tile::TileKernel;
