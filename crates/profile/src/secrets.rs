//! Command lines as a profile holds them. They are masked on the way in, and again on the way out, since an earlier
//! version stored them as they were.

use warpcount_spool::mask_secrets;

use crate::quote_command;

/// Puts `***` in the place of each secret of a command that is quoted for a shell.
pub fn mask_command(command: &str) -> String {
    // What no shell could split is masked as one word, in which a secret reaches to the end.
    let words = shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]);
    let masked = mask_secrets(&words);
    if masked == words { command.to_owned() } else { quote_command(&masked) }
}
