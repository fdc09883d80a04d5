//! Fatbins and cubins, read and written.
