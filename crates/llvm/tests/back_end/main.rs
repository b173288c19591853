//! Compiles IR with every libLLVM that is installed. A ptxas in `CUDA_HOME` checks the results.

mod files;
mod operations;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use heddle_ir::Module;
use heddle_llvm::{Llvm, Target};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let named = env::var_os("HEDDLE_LLVM").map(PathBuf::from);
    named.or_else(|| heddle_llvm::installed().next()).expect("a libLLVM is installed")
});

/// Two versions cannot share a process.
#[test]
fn the_same_with_every_other_llvm() {
    for library in heddle_llvm::installed().filter(|library| *library != *LIBRARY) {
        let mut tests = Command::new(env::current_exe().unwrap());
        let output = tests.args(["--skip", "every_other_llvm"]).env("HEDDLE_LLVM", &library).output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "with {}:{stdout}{stderr}", library.display());
    }
}

fn compile(module: &Module, target: Target) -> Result<String, String> {
    static LLVM: LazyLock<Llvm> = LazyLock::new(|| Llvm::load(&LIBRARY).unwrap());
    heddle_ir::verify_lowered(module).map_err(|error| error.to_string())?;
    let module = &mut module.clone();
    heddle_tune::align_accesses::run(module);
    heddle_tune::expand_copies::run(module);
    let ptx = LLVM.compile(&heddle_llvm::emit(module, &target), target, None).map_err(|error| error.to_string())?;
    assemble(&ptx, target)?;
    Ok(ptx)
}

/// ptxas holds the code to its `.target` and `.version`, also when it assembles for a later GPU.
fn assemble(ptx: &str, target: Target) -> Result<(), String> {
    let Some(toolkit) = env::var_os("CUDA_HOME") else { return Ok(()) };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("code.ptx"), ptx).unwrap();
    let mut ptxas = Command::new(Path::new(&toolkit).join("bin/ptxas"));
    ptxas.args(["-O0", "code.ptx", &format!("-arch=sm_{}", target.isa.max(75))]).current_dir(&folder);
    let output = ptxas.output().expect("CUDA_HOME has a ptxas");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
