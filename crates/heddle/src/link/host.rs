//! The host's linker, as GCC's driver was about to run it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;

use crate::driver::response;
use crate::{process, store};

#[derive(Clone)]
pub struct Linker {
    /// The linker, after the user's wrapper if there is one.
    program: Vec<OsString>,
    arguments: Vec<OsString>,
    had_response_file: bool,
}

impl Linker {
    pub fn new(program: &[OsString], given: &[OsString]) -> Result<Linker> {
        let arguments = given.iter().map(|word| response::expand(word)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Linker { program: program.to_vec(), had_response_file: arguments != given, arguments })
    }

    pub fn output(&self) -> PathBuf {
        let named = self.arguments.windows(2).rfind(|pair| pair[0] == "-o" || pair[0] == "--output");
        named.map_or("a.out".into(), |pair| pair[1].clone().into())
    }

    /// It makes an object for a later link, or only prints something.
    pub fn makes_no_program(&self) -> bool {
        self.has(&["-r", "--relocatable", "-Ur", "--version", "--help", "--target-help"])
    }

    /// It cannot use a 64-bit shared library.
    pub fn is_static_or_narrow(&self) -> bool {
        self.has(&["-static", "elf_i386", "elf32_x86_64"]) && !self.makes_shared_library()
    }

    pub fn makes_shared_library(&self) -> bool {
        self.has(&["-shared", "--shared", "-Bshareable"])
    }

    /// The objects that the command names, unless it names an archive too.
    pub fn objects_alone(&self) -> Option<impl Iterator<Item = &Path>> {
        let output = self.output();
        let with_extension = move |extension: &'static str| {
            self.arguments.iter().map(Path::new).filter(move |path| path.extension().is_some_and(|it| it == extension))
        };
        with_extension("a").next().is_none().then(|| with_extension("o").filter(move |path| *path != output))
    }

    /// With the runtime before libgomp, so that it gets the calls that both define. The runtime uses libgomp even if the
    /// program does not.
    pub fn with_runtime(&self, runtime: &Path) -> Linker {
        let place = self.arguments.iter().position(|word| is_libgomp(word)).unwrap_or(self.arguments.len());
        let libgomp = self.arguments.get(place).map_or(Path::new("-lgomp"), Path::new);
        let words = ["--push-state", "-Bdynamic", "--no-as-needed"].map(Path::new).into_iter();
        let mut linker = self.clone();
        linker
            .arguments
            .splice(place..place, words.chain([runtime, libgomp, Path::new("--pop-state")]).map(OsString::from));
        linker
    }

    /// With more objects, which must come before the C runtime's closing ones.
    pub fn with_objects(&self, objects: &[PathBuf]) -> Linker {
        let is_closing = |word: &OsString| word.to_string_lossy().contains("/crtend");
        let mut linker = self.clone();
        let place = self.arguments.iter().position(is_closing).unwrap_or(self.arguments.len());
        linker.arguments.splice(place..place, objects.iter().map(OsString::from));
        linker
    }

    pub fn with<Word: Into<OsString>>(&self, words: impl IntoIterator<Item = Word>) -> Linker {
        let mut linker = self.clone();
        linker.arguments.extend(words.into_iter().map(Into::into));
        linker
    }

    /// With an option that the user's own can overrule.
    pub fn with_default(&self, option: &str) -> Linker {
        let mut linker = self.clone();
        linker.arguments.insert(0, option.into());
        linker
    }

    /// The command as `gcc -v` would show it. CMake reads the implicit libraries from that line.
    pub fn show(&self) {
        let quoted = |word: &OsString| match word.to_string_lossy() {
            word if word.contains(' ') => format!("\"{word}\""),
            word => word.into_owned(),
        };
        eprintln!(" {}", self.program.iter().chain(&self.arguments).map(quoted).collect::<Vec<_>>().join(" "));
    }

    /// Keeps the linker's messages, since only those of one run should be shown.
    pub fn run(&self) -> Result<Output> {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]);
        if !self.had_response_file {
            return process::capture(command.args(&self.arguments));
        }
        let file = tempfile::NamedTempFile::new()?;
        store::write(file.path(), response::join(&self.arguments))?;
        process::capture(command.arg([OsStr::new("@"), file.path().as_os_str()].into_iter().collect::<OsString>()))
    }

    fn has(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|word| options.iter().any(|option| word == option))
    }
}

fn is_libgomp(word: &OsStr) -> bool {
    let file = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    let is_path = !word.as_encoded_bytes().starts_with(b"-") && (file.starts_with("libgomp.so") || file == "libgomp.a");
    is_path || word == "-lgomp" || word.as_encoded_bytes().starts_with(b"-l:libgomp.")
}
