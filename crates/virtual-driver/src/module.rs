//! Loading and linking PTX. A linked image is just its inputs' texts, with a form feed between them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex};

use heddle_vgpu::{Program, chip};

use crate::context::Context;
use crate::device::NEWEST_PTX;
use crate::foreign::{Out, put_text, text};
use crate::handle::{Handle, Table};
use crate::launch::FUNCTIONS;
use crate::memory::MEMORY;
use crate::status::{Result, Status};
use crate::{check, lock};

const SEPARATOR: u8 = 0x0c;
const PTX_INPUT: i32 = 1;
/// Options that name a buffer. The next number gives its size.
const INFORMATION_LOG: i32 = 3;
const ERROR_LOG: i32 = 5;

static MODULES: Table<Module> = Table::new();
static LINKS: Table<Link> = Table::new();

struct Module {
    program: Arc<Program>,
    functions: Mutex<BTreeMap<String, Handle>>,
}

struct Link {
    log: Log,
    image: Mutex<Vec<u8>>,
}

/// The caller's buffer for errors.
#[derive(Clone, Copy, Default)]
struct Log {
    address: usize,
    room: usize,
}

impl Log {
    /// Empties the logs among the options, and gives that for errors.
    ///
    /// # Safety
    /// Both arrays have `count` elements, and the buffers outlive the result.
    unsafe fn from_options(count: u32, options: *const i32, values: *const usize) -> Log {
        // SAFETY: the caller's promise.
        let value = |wanted| unsafe {
            (0..count as usize).find(|&index| *options.add(index) == wanted).map_or(0, |index| *values.add(index))
        };
        let logs = [INFORMATION_LOG, ERROR_LOG]
            .map(|which| Log { address: value(which), room: value(which + 1) as u32 as usize });
        logs.iter().for_each(|log| log.write(""));
        logs[1]
    }

    fn write(self, message: &str) {
        // SAFETY: promised to `from_options`.
        unsafe { put_text(self.address as *mut u8, self.room, message) }
    }

    fn fail(self, status: Status, message: impl ToString) -> Status {
        let message = message.to_string();
        self.write(&message);
        if self.room == 0 { status.because(message) } else { status.because("the PTX was refused") }
    }
}

fn parse(text: &[u8], log: Log) -> Result<heddle_ptx::Module> {
    if text.starts_with(b"\x7fELF") {
        return Err(log.fail(Status::INVALID_IMAGE, "the virtual GPU runs PTX, not machine code"));
    }
    let module =
        heddle_ptx::parse(&String::from_utf8_lossy(text)).map_err(|error| log.fail(Status::INVALID_PTX, error))?;
    let (major, minor) = chip::COMPUTE_CAPABILITY;
    if module.version > NEWEST_PTX {
        let [wanted, newest] = [module.version, NEWEST_PTX].map(|version| format!("{}.{}", version / 10, version % 10));
        Err(log.fail(
            Status::UNSUPPORTED_PTX_VERSION,
            format!("this is PTX {wanted}; the virtual GPU knows up to {newest}"),
        ))
    } else if module.target > major * 10 + minor {
        let message = format!("this is code for sm_{}; the virtual GPU is an sm_{major}{minor}", module.target);
        Err(log.fail(Status::INVALID_PTX, message))
    } else {
        Ok(module)
    }
}

fn load(image: &[u8], log: Log) -> Result<Handle> {
    let device = Context::current()?.device;
    let modules = image.split(|&byte| byte == SEPARATOR).map(|text| parse(text, log)).collect::<Result<_>>()?;
    let program =
        Program::link(MEMORY.clone(), device, modules).map_err(|error| log.fail(Status::INVALID_PTX, error))?;
    let program = Arc::new(program);
    check::loaded(&program);
    Ok(MODULES.add(Module { program, functions: Mutex::default() }))
}

api! {
    fn cuModuleLoadDataEx(module: Out<Handle>, image: *const c_char, count: u32, options: *const i32, values: *const usize) {
        // SAFETY: the caller's promise.
        module.set(unsafe { load(text(image)?.to_bytes(), Log::from_options(count, options, values)) }?)
    }

    fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) {
        // SAFETY: the caller's promise.
        module.set(load(unsafe { text(image) }?.to_bytes(), Log::default())?)
    }

    fn cuModuleLoad(module: Out<Handle>, path: *const c_char) {
        // SAFETY: the caller's promise.
        let path = OsStr::from_bytes(unsafe { text(path) }?.to_bytes());
        module.set(load(&std::fs::read(path).or(Err(Status::FILE_NOT_FOUND))?, Log::default())?)
    }

    fn cuModuleUnload(module: Handle) {
        let module = MODULES.remove(module)?;
        check::unloaded(&module.program);
        lock(&module.functions).values().try_for_each(|&function| FUNCTIONS.remove(function).map(drop))
    }

    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the caller's promise.
        let (module, name) = (MODULES.get(module)?, unsafe { text(name) }?.to_string_lossy());
        let mut functions = lock(&module.functions);
        if !functions.contains_key(&*name) {
            let kernel = module.program.kernel(&name).map_err(|error| Status::INVALID_PTX.because(error))?;
            functions.insert(name.to_string(), FUNCTIONS.add(kernel.ok_or(Status::NOT_FOUND)?));
        }
        function.set(functions[&*name])
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<u64>, module: Handle, name: *const c_char) {
        // SAFETY: the caller's promise.
        let name = unsafe { text(name) }?.to_string_lossy();
        let variable = MODULES.get(module)?.program.variable(&name).ok_or(Status::NOT_FOUND)?;
        address.offer(variable.address).and(bytes.offer(variable.bytes))
    }

    fn cuLinkCreate_v2(count: u32, options: *const i32, values: *const usize, link: Out<Handle>) {
        // SAFETY: the caller keeps the buffers until the link is destroyed.
        let log = unsafe { Log::from_options(count, options, values) };
        link.set(LINKS.add(Link { log, image: Mutex::default() }))
    }

    fn cuLinkAddData_v2(link: Handle, kind: i32, data: *const u8, bytes: usize, _name: usize, _count: u32, _options: usize, _values: usize) {
        let link = LINKS.get(link)?;
        if kind != PTX_INPUT || data.is_null() {
            return Err(link.log.fail(Status::NOT_SUPPORTED, "the virtual GPU links only PTX"));
        }
        // SAFETY: the caller's promise.
        let data = unsafe { std::slice::from_raw_parts(data, bytes) };
        let text = data.split(|&byte| byte == 0).next().unwrap_or_default();
        parse(text, link.log)?;
        let mut image = lock(&link.image);
        if let Some(end) = image.last_mut() {
            *end = SEPARATOR;
        }
        image.extend(text.iter().map(|&byte| if byte == SEPARATOR { b' ' } else { byte }).chain([0]));
        Ok(())
    }

    fn cuLinkComplete(link: Handle, image: Out<*const u8>, bytes: Out<usize>) {
        let link = LINKS.get(link)?;
        let linked = lock(&link.image);
        if linked.is_empty() {
            return Err(Status::INVALID_VALUE);
        }
        image.offer(linked.as_ptr()).and(bytes.offer(linked.len()))
    }

    fn cuLinkDestroy(link: Handle) {
        LINKS.remove(link).map(drop)
    }

    fn cuLinkCreate(count: u32, options: *const i32, values: *const usize, link: Out<Handle>) {
        // SAFETY: the same contract.
        unsafe { cuLinkCreate_v2(count, options, values, link) }.into_result()
    }

    fn cuLinkAddData(link: Handle, kind: i32, data: *const u8, bytes: usize, name: usize, count: u32, options: usize, values: usize) {
        // SAFETY: the same contract.
        unsafe { cuLinkAddData_v2(link, kind, data, bytes, name, count, options, values) }.into_result()
    }
}
