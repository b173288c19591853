//! The devices that a program sees, and the state of each.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use heddle_hostcall::Services;
use rustc_hash::FxHashSet;

use crate::driver::{self, Driver, Gpu};
use crate::error::{Result, error, say};
use crate::host_region::Ancestor;
use crate::mapping::Allocatables;
use crate::mapping::table::Table;
use crate::memory::Memory;
use crate::module::Modules;
use crate::openmp::DeviceDefaults;
use crate::profile::Timers;
use crate::queue::{QueueName, Queues};
use crate::registry;
use crate::settings::{DeviceChoice, Offload, SETTINGS};
use crate::unified::{Presence, Residency};

const NVIDIA_DRIVER: &str = "libcuda.so.1";

pub struct Device {
    pub number: usize,
    driver: &'static Driver,
    ordinal: usize,
    context: OnceLock<Result<Context>>,
    /// The names of the device and of its driver, which must last.
    names: OnceLock<[CString; 2]>,
}

/// A device that is in use.
pub struct Context {
    pub number: usize,
    pub gpu: Gpu,
    pub services: Services,
    pub ancestor: Arc<Ancestor>,
    pub defaults: DeviceDefaults,
    pub state: Mutex<State>,
    /// A routine's answer, which must last.
    unique_name: OnceLock<CString>,
    first_thread: AtomicU64,
    shared: AtomicBool,
}

#[derive(Default)]
pub struct State {
    pub table: Table,
    pub allocatables: Allocatables,
    pub memory: Memory,
    pub modules: Modules,
    pub queues: Queues,
    pub timers: Timers,
    pub presence: Presence,
    pub residency: Residency,
    /// The queue with work that no directive has waited for. It is the next that its name gives.
    pub deferred: Option<QueueName>,
    /// The host functions of the regions that have run.
    pub launched: FxHashSet<usize>,
    /// See [`Gpu::incarnation`].
    pub incarnation: Option<u64>,
}

static DEVICES: OnceLock<Result<Vec<Device>>> = OnceLock::new();

/// All devices but the host.
pub fn all() -> Result<&'static [Device]> {
    let settings = &*SETTINGS;
    let find = || match &settings.devices {
        _ if settings.offload == Offload::Disabled => Ok(vec![]),
        Some(choices) => chosen_gpus(choices),
        None => Ok(installed_gpus()),
    };
    let device = |(number, (driver, ordinal))| Device {
        number,
        driver,
        ordinal,
        context: OnceLock::new(),
        names: OnceLock::new(),
    };
    let devices = DEVICES.get_or_init(|| Ok(find()?.into_iter().enumerate().map(device).collect()));
    devices.as_deref().map_err(Clone::clone)
}

pub fn in_use() -> impl Iterator<Item = &'static Context> {
    let devices = DEVICES.get().and_then(|devices| devices.as_ref().ok());
    devices.into_iter().flatten().filter_map(|device| device.context.get()?.as_ref().ok())
}

type Gpus = Vec<(&'static Driver, usize)>;

fn gpus_of(driver: &'static Driver) -> Result<Gpus> {
    Ok((0..driver.count_devices()?).map(|ordinal| (driver, ordinal)).collect())
}

fn installed_gpus() -> Gpus {
    let Ok(driver) = Driver::load(NVIDIA_DRIVER.as_ref()) else { return vec![] };
    gpus_of(driver).unwrap_or_else(|error| {
        if !matches!(error.driver_code(), Some(driver::NO_DEVICE | driver::STUB_LIBRARY)) {
            say(format_args!("warning: no GPU can be used, because {error}"));
        }
        vec![]
    })
}

fn chosen_gpus(choices: &[DeviceChoice]) -> Result<Gpus> {
    let (mut gpus, mut virtual_gpus) = (vec![], 0);
    for choice in choices {
        match choice {
            DeviceChoice::Cuda => {
                gpus.extend(Driver::load(NVIDIA_DRIVER.as_ref()).and_then(gpus_of).map_err(|why| {
                    error!("HEDDLE_DEVICE asks for `cuda`, but no NVIDIA GPU can be used")
                        .note(why)
                        .help("HEDDLE_DEVICE=virtual runs the program on the virtual GPU")
                })?)
            }
            DeviceChoice::Virtual => {
                let available = Driver::load(&virtual_driver_path())
                    .map_err(|error| error.help("set HEDDLE_VIRTUAL_DRIVER to virtual/libcuda.so.1 in the folder that `heddle runtime-dir` prints"))
                    .and_then(gpus_of)?;
                gpus.extend(available.get(virtual_gpus).or(available.last()));
                virtual_gpus += 1;
            }
            DeviceChoice::Host => {}
        }
    }
    Ok(gpus)
}

fn virtual_driver_path() -> OsString {
    std::env::var_os("HEDDLE_VIRTUAL_DRIVER").filter(|path| !path.is_empty()).unwrap_or_else(|| {
        Path::new(OsStr::from_bytes(runtime_path().to_bytes())).with_file_name("virtual").join(NVIDIA_DRIVER).into()
    })
}

/// An executable that holds the runtime says where the shared one was when it was linked.
fn runtime_path() -> &'static CStr {
    // SAFETY: where the link defines this symbol, it is a string.
    unsafe {
        let path = libc::dlsym(libc::RTLD_DEFAULT, c"heddle_shared_runtime".as_ptr());
        if path.is_null() { registry::own_path() } else { CStr::from_ptr(path.cast()) }
    }
}

impl Device {
    /// Starts the device on first use.
    pub fn context(&self) -> Result<&Context> {
        let open = || Ok(Context::new(self.number, all()?.len(), Gpu::open(self.driver, self.ordinal)?));
        self.context.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// By the numbers of `CUdevice_attribute`.
    pub fn has(&self, feature: i32) -> bool {
        self.driver.attribute(self.ordinal, feature).is_ok_and(|value| value != 0)
    }

    /// Its own and its driver's. As with `total_bytes`, asking does not start the device.
    pub fn names(&self) -> Result<[&CStr; 2]> {
        let driver = CString::new(format!("CUDA Driver {}", self.driver.version()?)).unwrap_or_default();
        let own = self.driver.name(self.ordinal)?;
        Ok(self.names.get_or_init(|| [own, driver]).each_ref().map(CString::as_c_str))
    }

    pub fn total_bytes(&self) -> Result<u64> {
        self.driver.total_bytes(self.ordinal)
    }

    /// Counts what the pool would give back. It loads no code, and leaves CUDA's current context as it is.
    pub fn free_bytes(&self) -> Result<u64> {
        let context = self.context()?;
        let state = context.state.lock().unwrap();
        Ok(context.gpu.visit(Gpu::free_and_total_bytes)?.0 + state.memory.pool.cached_bytes())
    }
}

impl Context {
    pub fn new(number: usize, devices: usize, gpu: Gpu) -> Context {
        let (defaults, ancestor) = (DeviceDefaults::read(number), Arc::<Ancestor>::default());
        Context {
            number,
            gpu,
            services: Services::new(number as i32, devices as i32, [defaults.teams, defaults.teams_thread_limit])
                .with_host_regions(ancestor.clone()),
            ancestor,
            defaults,
            state: Mutex::default(),
            unique_name: OnceLock::new(),
            first_thread: AtomicU64::new(0),
            shared: AtomicBool::new(false),
        }
    }

    /// As `nvidia-smi -L` shows it.
    pub fn unique_name(&self) -> Result<&CStr> {
        let digits = format!("{:032x}", u128::from_be_bytes(self.gpu.uuid()?));
        let groups = ["GPU", &digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]];
        Ok(self.unique_name.get_or_init(|| CString::new(groups.join("-")).unwrap_or_default()))
    }

    /// Whether several host threads use the device, counting the caller.
    pub fn is_shared(&self) -> bool {
        // SAFETY: it has no preconditions.
        let me = unsafe { libc::pthread_self() };
        let first = &self.first_thread;
        if first.load(Ordering::Relaxed) != me
            && first.compare_exchange(0, me, Ordering::Relaxed, Ordering::Relaxed).is_err()
        {
            self.expect_sharing();
        }
        self.shared.load(Ordering::Relaxed)
    }

    pub fn expect_sharing(&self) {
        self.shared.store(true, Ordering::Relaxed);
    }
}
