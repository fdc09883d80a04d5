//! Runs a tool, never with an injected library in it.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use rustix::io::Errno;

use crate::ToolError;
use crate::locate::locate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Nvcc,
    Ptxas,
    Nvdisasm,
}

impl ToolKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::Ptxas => "ptxas",
            Self::Nvdisasm => "nvdisasm",
        }
    }

    /// The environment variable that may give this tool's path.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Nvcc => "WARPCOUNT_NVCC",
            Self::Ptxas => "WARPCOUNT_PTXAS",
            Self::Nvdisasm => "WARPCOUNT_NVDISASM",
        }
    }

    pub(crate) fn package(self) -> &'static str {
        match self {
            Self::Nvcc => "'cuda-toolkit[nvcc,cccl]'",
            Self::Ptxas => "nvidia-cuda-nvcc",
            Self::Nvdisasm => "nvidia-cuda-nvdisasm",
        }
    }
}

impl fmt::Display for ToolKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Tool {
    kind: ToolKind,
    path: PathBuf,
}

impl Tool {
    pub fn find(kind: ToolKind) -> Result<Self, ToolError> {
        Ok(Self { kind, path: locate(kind)? })
    }

    /// The tool in the toolkit whose folder is `root`, whatever a search would find.
    pub fn within(root: &Path, kind: ToolKind) -> Self {
        Self { kind, path: root.join("bin").join(kind.name()) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the toolkit's `bin`, `include` and `lib`.
    pub fn root(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(Path::new("/"))
    }

    /// For a caller that wants the tool's messages to reach the user.
    pub fn command(&self) -> Command {
        let mut command = command_without_preload(&self.path);
        command.stdin(Stdio::null());
        let libraries = self.root().join("lib");
        // The wheel's nvcc looks for its runtime in a `lib64` that it does not have.
        if self.kind == ToolKind::Nvcc && libraries.join("libcudart_static.a").exists() {
            command.arg("-L").arg(libraries);
        }
        command
    }

    /// Runs the tool to its end and gives its standard output. The terminal's Ctrl-C does not reach it.
    pub fn run<A: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = A>) -> Result<String, ToolError> {
        let mut command = self.command();
        command.args(arguments).process_group(0);
        let Finished { status, stdout, stderr } = finish(&mut command).map_err(ToolError::at(&self.path))?;
        let complaint = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        let message = match status {
            Some(status) if status.success() => return Ok(stdout),
            None if !complaint.contains("error") && !complaint.contains("fatal") => return Ok(stdout),
            Some(status) if complaint.is_empty() => status.to_string(),
            _ => complaint,
        };
        Err(ToolError::Failed { path: self.path.clone(), message })
    }

    /// Such as `13.0.88`.
    pub fn version(&self) -> Result<String, ToolError> {
        let text = self.run(["--version"])?;
        let version = text.lines().find_map(|line| line.split_once(", V")).map(|(_, version)| version.to_owned());
        version.ok_or_else(|| ToolError::Failed { path: self.path.clone(), message: "it gave no version".into() })
    }

    /// Changes when the tool is replaced. It belongs in the key of whatever is cached from the tool's output.
    pub fn identity(&self) -> Result<String, ToolError> {
        let metadata = self.path.metadata().map_err(ToolError::at(&self.path))?;
        Ok(format!("{} {} {}", self.kind, metadata.size(), metadata.mtime()))
    }
}

struct Finished {
    /// `None` inside a profiled program that ignores `SIGCHLD` or reaps every child itself.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
}

/// Unlike [`Command::output`], it keeps the output when the status cannot be had.
fn finish(command: &mut Command) -> io::Result<Finished> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    // Either pipe may fill up while the other is being read.
    let texts = thread::scope(|scope| {
        let complaints = thread::Builder::new().spawn_scoped(scope, || read_text(stderr))?;
        let stdout = read_text(stdout)?;
        io::Result::Ok((stdout, complaints.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
    });
    let status = match child.wait() {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::CHILD) => None,
        status => Some(status?),
    };
    texts.map(|(stdout, stderr)| Finished { status, stdout, stderr })
}

fn read_text(pipe: Option<impl Read>) -> io::Result<String> {
    let mut bytes = Vec::new();
    pipe.map(|mut pipe| pipe.read_to_end(&mut bytes)).transpose()?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn command_without_preload(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_remove("LD_PRELOAD");
    command
}
