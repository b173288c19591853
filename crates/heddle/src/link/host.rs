//! The host's linker, as GCC's driver was about to run it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;

use crate::driver::response;
use crate::scratch::Scratch;
use crate::{process, store};

/// Options whose value may be the name of a file that is no input.
const TAKE_A_FILE: [&str; 7] = ["-o", "--output", "-soname", "-h", "-plugin", "-dynamic-linker", "-Map"];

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

    /// The values of these options, in any of the linker's spellings.
    pub fn values_of(&self, options: &[&str]) -> Vec<&OsStr> {
        let mut values = Vec::new();
        for (at, word) in self.arguments.iter().enumerate() {
            let word =
                word.as_bytes().strip_prefix(b"-").filter(|rest| rest.starts_with(b"-")).unwrap_or(word.as_bytes());
            for option in options {
                match word.strip_prefix(option.as_bytes()) {
                    Some([]) => values.extend(self.arguments.get(at + 1).map(OsString::as_os_str)),
                    Some([b'=', value @ ..]) if option.len() > 2 => values.push(OsStr::from_bytes(value)),
                    Some(value) if option.len() == 2 => values.push(OsStr::from_bytes(value)),
                    _ => {}
                }
            }
        }
        values
    }

    pub fn library_folders(&self) -> Vec<PathBuf> {
        let named = self.values_of(&["-L", "-library-path"]).into_iter().map(PathBuf::from);
        named.chain(["/usr/local/lib64", "/usr/local/lib"].map(PathBuf::from)).collect()
    }

    /// The files that the command names, outright or with `-l`.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.inputs_by_position().into_iter().map(|(_, path)| path).collect()
    }

    fn inputs_by_position(&self) -> Vec<(usize, PathBuf)> {
        let (folders, mut inputs, mut is_static, mut saved) = (self.library_folders(), Vec::new(), false, Vec::new());
        for (at, word) in self.arguments.iter().enumerate() {
            let is_value = at > 0 && TAKE_A_FILE.iter().any(|option| self.arguments[at - 1] == *option);
            match word.as_bytes() {
                b"-Bstatic" | b"-static" | b"-dn" | b"-non_shared" => is_static = true,
                b"-Bdynamic" | b"-dy" | b"-call_shared" => is_static = false,
                b"--push-state" => saved.push(is_static),
                b"--pop-state" => is_static = saved.pop().unwrap_or(is_static),
                [b'-', b'l', name @ ..] => {
                    let names = match name {
                        [b':', file @ ..] => vec![file.to_vec()],
                        _ => [&b".so"[..], b".a"][usize::from(is_static)..]
                            .iter()
                            .map(|end| [b"lib", name, end].concat())
                            .collect(),
                    };
                    let mut paths =
                        folders.iter().flat_map(|it| names.iter().map(|name| it.join(OsStr::from_bytes(name))));
                    inputs.extend(paths.find(|path| path.is_file()).map(|path| (at, path)));
                }
                [b'-', ..] => {}
                _ => inputs.extend((!is_value && Path::new(word).is_file()).then(|| (at, word.into()))),
            }
        }
        inputs
    }

    /// With this one of its inputs linked even if no symbol needs it.
    pub fn with_needed(&self, library: &Path) -> Linker {
        let mut linker = self.clone();
        if let Some((at, _)) = self.inputs_by_position().into_iter().find(|(_, path)| path == library) {
            linker.arguments.insert(at + 1, "--pop-state".into());
            linker.arguments.splice(at..at, ["--push-state", "--no-as-needed"].map(OsString::from));
        }
        linker
    }

    /// With one more folder for the loader to search, and the user's own searched as they would have been.
    pub fn with_search_folder(&self, folder: &Path) -> Linker {
        let has_own = !self.values_of(&["-rpath", "-R"]).is_empty();
        // The linker ignores this variable once it has `-rpath`.
        let inherited = env::var_os("LD_RUN_PATH").filter(|list| !has_own && !list.is_empty());
        let mut linker = self.clone();
        // A RUNPATH yields to LD_LIBRARY_PATH. But it does not serve indirect libraries, as the user's RPATH must.
        if !has_own && inherited.is_none() {
            linker.arguments.insert(0, "--enable-new-dtags".into());
        }
        linker.with(inherited.into_iter().chain([folder.into()]).flat_map(|list| ["-rpath".into(), list]))
    }

    /// With the runtime before libgomp, so that it gets the calls that both define. The runtime uses libgomp even if the
    /// program does not.
    pub fn with_runtime(&self, runtime: &[PathBuf]) -> Linker {
        let place = self.arguments.iter().position(|word| is_libgomp(word)).unwrap_or(self.arguments.len());
        let libgomp = self.arguments.get(place).map_or(Path::new("-lgomp"), Path::new);
        let words = ["--push-state", "-Bdynamic", "--no-as-needed"].map(Path::new).into_iter();
        let mut linker = self.clone();
        linker.arguments.splice(
            place..place,
            words
                .chain(runtime.iter().map(PathBuf::as_path))
                .chain([libgomp, Path::new("--pop-state")])
                .map(OsString::from),
        );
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

    /// With more objects, before every library that they may need.
    pub fn with_first_objects(&self, objects: &[PathBuf]) -> Linker {
        let opening = self.arguments.iter().position(|word| word.to_string_lossy().contains("/crtbegin"));
        let (mut linker, place) = (self.clone(), opening.map_or(0, |at| at + 1));
        linker.arguments.splice(place..place, objects.iter().map(OsString::from));
        linker
    }

    pub fn with<Word: Into<OsString>>(&self, words: impl IntoIterator<Item = Word>) -> Linker {
        let mut linker = self.clone();
        linker.arguments.extend(words.into_iter().map(Into::into));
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
        let scratch = Scratch::new()?;
        let file = scratch.path().join("arguments");
        store::write(&file, response::join(&self.arguments))?;
        process::capture(command.arg([OsStr::new("@"), file.as_os_str()].into_iter().collect::<OsString>()))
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
