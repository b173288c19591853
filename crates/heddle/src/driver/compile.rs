//! Runs `cc1`, `cc1plus` or `f951` with the directive reader between its preprocessor and its parser.
//!
//! The compiler runs once to preprocess. If the reader changes nothing, the compiler then runs on the user's own file,
//! just as GCC's driver asked. Otherwise it gets the reader's text on its standard input, so no file is left behind.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use heddle_directives::{Language, Needs, Options};

use super::compiler_line::CompilerLine;
use super::{Settings, messages};
use crate::toolchain::Toolchain;
use crate::{embedded, process, store};

/// OpenACC 3.3.
const OPENACC_VERSION: &str = "-D_OPENACC=202211";
const DEPENDENCY_OPTIONS: &str = "-M -MM -MD -MMD -MF* -MG -MP -MQ* -MT*";

pub struct Request {
    pub settings: Settings,
    pub stdpar: bool,
    pub implied_openacc: bool,
}

struct Compiler<'a> {
    /// The user's own wrapper, if any, and then the compiler.
    program: &'a [OsString],
    line: CompilerLine,
    /// A copy of the standard input, if the source comes from there.
    stdin: Option<File>,
}

pub fn run(program: &[OsString], arguments: &[OsString], request: &Request) -> Result<ExitCode> {
    let mut compiler = Compiler { program, line: CompilerLine::parse(arguments)?, stdin: None };
    if !compiler.line.is_on("openmp") && !compiler.line.is_on("openacc") {
        return Err(process::replace_with(Command::new(&program[0]).args(&program[1..]).args(arguments)));
    }
    if request.implied_openacc {
        compiler.line.remove("-fopenacc");
    }
    compiler.add_includes()?;
    let options = compiler.options(request)?;
    if options.openacc {
        ["-U_OPENACC", OPENACC_VERSION].into_iter().for_each(|option| compiler.line.push(option));
    }
    let Some(input) = compiler.line.input().map(PathBuf::from).filter(|_| !compiler.line.has("-E --output-pch*"))
    else {
        return Err(compiler.replace_process());
    };
    // If the file cannot be read or preprocessed, GCC says why.
    let Some((preprocessed, warnings)) = compiler.preprocess(&input)? else { return Err(compiler.replace_process()) };
    let rewritten = heddle_directives::rewrite(input.as_os_str().as_bytes(), &preprocessed, &options);
    if messages::show(&rewritten.diagnostics, &compiler.line) {
        return Ok(ExitCode::FAILURE);
    }
    compiler.meet(&rewritten.needs, request);
    let Some(text) = rewritten.text else { return Err(compiler.replace_process()) };
    io::stderr().write_all(&warnings)?;
    if let Some((folder, name)) = env::var_os("HEDDLE_DUMP").zip(input.file_name()) {
        store::write(&Path::new(&folder).join(name).with_added_extension("rewritten"), &text)?;
    }
    compiler.read_instead(&text, &options)?;
    match compiler.line.dependency_file().map(PathBuf::from) {
        Some(file) => compiler.run_with_dependencies(&file, &rewritten.included),
        None => Err(compiler.replace_process()),
    }
}

fn driver() -> Result<OsString> {
    env::var_os("COLLECT_GCC").context("GCC's driver has not set COLLECT_GCC")
}

impl Compiler<'_> {
    fn path(&self) -> &Path {
        Path::new(self.program.last().expect("it names the compiler"))
    }

    fn is_fortran(&self) -> bool {
        self.path().ends_with("f951")
    }

    /// Heddle's headers and modules come before GCC's, and after the user's.
    fn add_includes(&mut self) -> Result<()> {
        if self.is_fortran() {
            self.line.put_first("-fintrinsic-modules-path", Toolchain::of(&driver()?)?.fortran_modules()?);
        } else {
            self.line.push([OsStr::new("-isystem"), embedded::headers()?.as_os_str()].join(OsStr::new("")));
        }
        Ok(())
    }

    fn options(&self, request: &Request) -> Result<Options> {
        let gcc_major = self.gcc_major()?;
        let language = match self.path() {
            _ if self.is_fortran() => Language::Fortran(self.line.fortran_form(gcc_major)),
            path if path.ends_with("cc1plus") => Language::Cxx,
            _ => Language::C,
        };
        Ok(Options {
            language,
            openacc: self.line.is_on("openacc"),
            openmp: self.line.is_on("openmp"),
            openmp_simd: self.line.is_on("openmp-simd"),
            stdpar: request.stdpar,
            gcc_major,
            include_folders: self.line.fortran_include_folders(),
        })
    }

    /// The compiler's folder is named after its version, except in a build tree.
    fn gcc_major(&self) -> Result<u32> {
        let major = |version: &str| version.split('.').next()?.parse().ok();
        if let Some(major) = self.path().parent().and_then(|folder| major(folder.file_name()?.to_str()?)) {
            return Ok(major);
        }
        major(&process::stdout_of(Command::new(driver()?).arg("-dumpversion"))?).context("cannot tell GCC's version")
    }

    fn command(&self, program: &[OsString], line: &CompilerLine) -> Result<Command> {
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).args(line.words());
        if let Some(mut file) = self.stdin.as_ref() {
            file.rewind()?;
            command.stdin(file.try_clone()?);
        }
        Ok(command)
    }

    /// Returns only on failure.
    fn replace_process(&self) -> anyhow::Error {
        self.command(self.program, &self.line).map_or_else(|error| error, |mut it| process::replace_with(&mut it))
    }

    /// The text, and the preprocessor's warnings.
    fn preprocess(&mut self, input: &Path) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let text = match input.to_str() {
            Some("-" | "/dev/stdin") => {
                let mut text = Vec::new();
                io::copy(&mut io::stdin(), &mut text)?;
                self.set_stdin(&text)?;
                Some(text)
            }
            // Reading a pipe would leave nothing for the compiler.
            _ if !input.is_file() => return Ok(None),
            _ => None,
        };
        let has_preprocessor =
            if self.is_fortran() { self.line.has("-cpp=*") } else { !self.line.has("-fpreprocessed") };
        if !has_preprocessor {
            return Ok(text.or_else(|| store::read(input).ok()).map(|text| (text, Vec::new())));
        }
        let mut line = self.line.clone();
        line.remove("-o -P -M -MM -fplugin* -version");
        line.push("-E");
        line.push("-fsyntax-only");
        let mut command = self.command(&self.program[self.program.len() - 1..], &line)?;
        let output = process::capture(command.stderr(Stdio::piped()))?;
        Ok(output.status.success().then_some((output.stdout, output.stderr)))
    }

    fn set_stdin(&mut self, text: &[u8]) -> Result<()> {
        let file = tempfile::tempfile().and_then(|mut file| file.write_all(text).map(|()| file));
        self.stdin = Some(file.context("cannot write a temporary file")?);
        Ok(())
    }

    fn meet(&mut self, needs: &Needs, request: &Request) {
        if request.implied_openacc && self.is_fortran() {
            self.line.push("-fopenacc");
        }
        if needs.openmp_simd {
            self.line.push("-fopenmp-simd");
        }
        if !self.line.has("-fplugin=*") || self.line.has("-fsyntax-only") {
            return;
        }
        if request.stdpar && self.is_fortran() {
            self.line.push("-fplugin-arg-heddle-stdpar");
        }
        for (procedure, bound) in &needs.bindings {
            self.line.push(format!("-fplugin-arg-heddle-bind={procedure}:{bound}"));
        }
        if needs.unified_memory {
            let remembered = Settings { unified_memory: true, ..request.settings.clone() }.for_object();
            self.line.push(format!("-fplugin-arg-heddle-options={}", remembered.unwrap_or_default()));
        }
    }

    fn read_instead(&mut self, text: &[u8], options: &Options) -> Result<()> {
        self.set_stdin(text)?;
        self.line.set_input("/dev/stdin");
        self.line.push("-fpreprocessed");
        let Language::Fortran(form) = options.language else {
            self.line.remove(DEPENDENCY_OPTIONS);
            // This warning depends on comments, which are gone.
            self.line.push("-Wno-implicit-fallthrough");
            return Ok(());
        };
        self.line.push(if form.is_fixed { "-ffixed-form" } else { "-ffree-form" });
        // Marks use `block`.
        if self.line.last("-std=*").is_some_and(|standard| matches!(standard, "-std=f95" | "-std=f2003")) {
            self.line.push("-std=f2008");
        }
        // gfortran lists the modules that it reads only while its preprocessor is on. That then reads the user's file
        // once more, but the parser still gets ours.
        if !self.line.has("-M -MM -MD -MMD") {
            self.line.remove("-cpp=*");
        }
        Ok(())
    }

    /// The preprocessor's run has listed the headers, and this one lists the modules.
    fn run_with_dependencies(&self, file: &Path, included: &[PathBuf]) -> Result<ExitCode> {
        let mut rules = store::read(file)?;
        let targets = rules.split_inclusive(|&byte| byte == b':').next().unwrap_or_default().to_vec();
        for path in included {
            let name = path.as_os_str().as_bytes().iter().flat_map(|byte| match byte {
                b' ' | b'#' => vec![b'\\', *byte],
                b'$' => b"$$".to_vec(),
                _ => vec![*byte],
            });
            let name: Vec<u8> = name.collect();
            rules.extend([&targets[..], b" ", &name, b"\n"].concat());
            if self.line.has("-MP") {
                rules.extend([&name[..], b":\n"].concat());
            }
        }
        let status = self.command(self.program, &self.line)?.status().context("cannot run the compiler")?;
        if status.success() {
            store::write(file, [store::read(file)?, rules].concat())?;
        }
        Ok(process::exit_code(status))
    }
}
