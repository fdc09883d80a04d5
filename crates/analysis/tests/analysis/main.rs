//! Conclusions from small profiles of made-up readings. The command's tests draw them from real programs.

mod diff;
mod explain;
mod fixture;
mod join;
