//! Profiles of one process, as an import would make them.

use warpcount_profile::{
    Import, ImportedFile, ImportedLaunch, ImportedProcess, Profile, Reading, Readings, Tool, write_imports,
};

pub fn launch(number: u64, kernel: &str, values: &[Reading]) -> ImportedLaunch {
    ImportedLaunch {
        number,
        kernel: kernel.into(),
        code: Vec::new(),
        device: 0,
        stream: 0,
        grid: [1, 1, 1],
        block: [32, 1, 1],
        readings: Ok(Readings { values: values.to_vec(), ..Readings::default() }),
    }
}

pub fn profile(launches: impl IntoIterator<Item = ImportedLaunch>) -> Profile {
    let process = ImportedProcess {
        tool: Tool::NsightCompute,
        pid: 1,
        host: String::new(),
        rank: None,
        command: String::new(),
        devices: Vec::new(),
        launches: launches.into_iter().collect(),
    };
    let file = ImportedFile::new("made up", &[], Import { processes: vec![process], notices: Vec::new() });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("made-up.wcp");
    write_imports(&path, &[file], None).unwrap();
    Profile::open(&path).unwrap()
}
