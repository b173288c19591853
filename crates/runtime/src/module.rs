//! The images that a device has loaded.

mod bindings;
mod symbols;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use heddle_abi::Image;
use heddle_abi::image::Region;
use heddle_hostcall::{AttachError, Loader};
use rustc_hash::FxHashMap;

use self::bindings::{Bound, SharedVariables};
use self::symbols::Symbols;
use crate::device::Context;
use crate::driver::{self, Function, Gpu, Handle};
use crate::error::{Error, Result, error, say};
use crate::host::HostRange;
use crate::launch::Request;
use crate::mapping::table::{MappingId, Tenure};
use crate::queue::QueueName;
use crate::registry::{self, Binary};
use crate::session::Session;
use crate::settings::SETTINGS;
use crate::source::{Origin, Source};

#[derive(Default)]
pub struct Modules {
    /// The registry's, when the device last caught up with it.
    generation: u64,
    loaded: Vec<Module>,
    /// Whether any that was loaded has the host run regions.
    pub has_host_regions: bool,
    /// By host function.
    regions: FxHashMap<usize, Arc<LoadedRegion>>,
    shared: SharedVariables,
    /// By host address.
    links: BTreeMap<usize, Link>,
    /// How many blocks run at once, by kernel and size.
    residency: FxHashMap<(Function, u32), u32>,
}

/// Each module that uses the variable has a pointer to it.
#[derive(Clone)]
pub struct Link {
    pub variable: HostRange,
    pub pointers: Vec<(Handle, u64)>,
}

struct Module {
    binary: Arc<Binary>,
    handle: Handle,
    /// Its own and those that it has compiled again for libraries, with their host functions.
    regions: Vec<(usize, Arc<LoadedRegion>)>,
    rank: u32,
    variables: Vec<MappingId>,
    bound: Bound,
}

pub struct LoadedRegion {
    pub code: Region,
    module: Handle,
    /// For each kernel of each stage, once it has been chosen.
    functions: Vec<Vec<OnceLock<Function>>>,
    /// Whether the user has been told that the launch got less than it asked for.
    pub reported_fit: AtomicBool,
}

impl LoadedRegion {
    fn new(code: &Region, module: Handle) -> Arc<LoadedRegion> {
        let functions = code.stages.iter().map(|stage| vec![OnceLock::new(); stage.kernels.len()]).collect();
        Arc::new(LoadedRegion { code: code.clone(), module, functions, reported_fit: AtomicBool::new(false) })
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.code.file, self.code.line)
    }

    pub fn function(&self, gpu: &Gpu, stage: usize, kernel: usize) -> Result<Function> {
        let cell = &self.functions[stage][kernel];
        if let Some(&function) = cell.get() {
            return Ok(function);
        }
        let function = gpu.function(self.module, &self.code.stages[stage].kernels[kernel].symbol)?;
        Ok(*cell.get_or_init(|| function))
    }
}

impl Modules {
    pub fn region(&self, host_function: usize) -> Result<Arc<LoadedRegion>> {
        self.regions.get(&host_function).cloned().ok_or_else(|| {
            error!("the program has no device code for this region")
                .help("compile and link its file with `heddle`, or set HEDDLE_DEVICE=host")
        })
    }

    /// Of a region's versions, the one that can call the most runs, or else the newest.
    fn choose_regions(&mut self) {
        let mut modules: Vec<_> = self.loaded.iter().collect();
        modules.sort_by_key(|module| module.rank);
        self.regions = modules.into_iter().flat_map(|module| module.regions.iter().cloned()).collect();
    }

    pub fn resident_blocks(&mut self, gpu: &Gpu, function: Function, threads: u32) -> Result<u32> {
        match self.residency.entry((function, threads)) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(place) => Ok(*place.insert(gpu.resident_blocks(function, threads)?)),
        }
    }

    /// The `link` variable that this memory is part of.
    pub fn link_for(&self, host: HostRange) -> Option<Link> {
        let (_, link) = self.links.range(..host.end).next_back()?;
        link.variable.overlaps(host).then(|| link.clone())
    }
}

impl Context {
    pub fn unload(&self, binary: &Arc<Binary>, source: &Source) -> Result<()> {
        self.cleanup(source, QueueName::Default, |session| {
            // This is none of the program's directives.
            session.began = None;
            session.unload(|module| Arc::ptr_eq(&module.binary, binary))
        })
    }
}

impl Session<'_> {
    pub fn catch_up_with_registry(&mut self) -> Result<()> {
        let generation = registry::generation();
        if self.state.modules.generation == generation {
            return Ok(());
        }
        let (binaries, first_new) = (registry::binaries(), self.state.modules.loaded.len());
        let is_loaded = |binary| self.state.modules.loaded.iter().any(|module| Arc::ptr_eq(&module.binary, binary));
        let new: Vec<_> = binaries.iter().filter(|binary| !is_loaded(binary)).collect();
        let symbols = Symbols::of_process(&binaries);
        new.iter().try_for_each(|binary| symbols.ensure_fresh(binary))?;
        // An executable holds its variables itself, and its libraries must find them there.
        new.iter().try_for_each(|binary| self.load_module(binary, &binaries, &symbols))?;
        for (binary, position) in new.iter().zip(first_new..) {
            self.bind_module(position, binary, &symbols)?;
            binary.allocatables.iter().for_each(|&(holder, text)| self.declare_module_allocatable(holder, text));
        }
        self.state.modules.choose_regions();
        for (binary, position) in new.iter().zip(first_new..) {
            if let Some(initializer) = &binary.image()?.initializer {
                let region = LoadedRegion::new(initializer, self.state.modules.loaded[position].handle);
                self.run_in_order(&region, &[], Request::default())?;
                self.wait()?;
            }
        }
        self.state.modules.generation = generation;
        Ok(())
    }

    /// Removes all mappings and code. The next use of the device starts afresh.
    pub fn reset(&mut self) -> Result<()> {
        self.unload(|_| true)?;
        self.state.modules.generation = 0;
        let mappings: Vec<_> = self.state.table.iter().map(|(id, _)| id).collect();
        mappings.into_iter().try_for_each(|id| self.remove_mapping(id))?;
        self.give_back_memory()
    }

    fn load_module(&mut self, binary: &Arc<Binary>, all: &[Arc<Binary>], symbols: &Symbols) -> Result<()> {
        let (gpu, image) = (self.gpu, binary.image()?);
        let handle = compile(gpu, image)?;
        let stages = image.regions.iter().flat_map(|region| &region.stages);
        let wants_large_heap = stages.flat_map(|stage| &stage.kernels).any(|kernel| kernel.wants_large_heap);
        self.context.services.attach(&LoadedModule { gpu, handle, wants_large_heap }).map_err(|why| match why {
            AttachError::Device(error) => error,
            other => error!("{other}"),
        })?;
        let mut code: FxHashMap<_, _> = image.regions.iter().map(|region| (&region.name, region)).collect();
        let load = |region: &Region, function: &usize| (*function, LoadedRegion::new(region, handle));
        let mut regions =
            Vec::from_iter(binary.regions.iter().filter_map(|(name, at)| Some(load(code.get(name)?, at))));
        binary.regions.iter().for_each(|(name, _)| _ = code.remove(name));
        let others = all.iter().flat_map(|other| &other.regions).take_while(|_| !code.is_empty());
        regions.extend(others.filter_map(|(name, at)| Some(load(code.get(name)?, at))));
        let variables = self.declare_variables(binary, handle, symbols)?;
        self.state.modules.has_host_regions |= image.bindings.has_host_regions;
        let (binary, rank, bound) = (binary.clone(), image.bindings.rank, Bound::default());
        self.state.modules.loaded.push(Module { binary, handle, regions, rank, variables, bound });
        Ok(())
    }

    /// Those that the image itself holds, or holds a `link` pointer to.
    fn declare_variables(&mut self, binary: &Binary, module: Handle, symbols: &Symbols) -> Result<Vec<MappingId>> {
        let own: FxHashMap<_, _> = binary.variables.iter().map(|(name, host)| (name, *host)).collect();
        let mut mappings = vec![];
        for variable in &binary.image()?.variables {
            let name = &variable.name;
            let lent = || variable.link.then(|| symbols.listed_variable(binary, name)).flatten();
            let Some(host) = own.get(name).copied().or_else(lent) else { continue };
            let (address, _) = self.gpu.global(module, &variable.symbol)?;
            if variable.link {
                let link =
                    self.state.modules.links.entry(host.start).or_insert(Link { variable: host, pointers: vec![] });
                link.pointers.push((module, address));
                self.set_links(host)?;
            } else if self.state.table.find(host).is_none() {
                mappings.push(self.map_declared(name, host, address)?);
            } else if !host.is_empty() {
                say(format_args!(
                    "warning: `{name}` is on the device already, so a shared library gets its own copy\n\
                     help: link that library again with this Heddle"
                ));
            }
        }
        Ok(mappings)
    }

    fn map_declared(&mut self, name: &str, host: HostRange, address: u64) -> Result<MappingId> {
        let block = self.adopt_block(address, host.len());
        self.add_mapping(host, block, Origin::declared(name), Tenure::Declared)
    }

    fn unload(&mut self, chosen: impl Fn(&Module) -> bool) -> Result<()> {
        self.wait_for_async_queues()?;
        while let Some(position) = self.state.modules.loaded.iter().position(&chosen) {
            let modules = &mut self.state.modules;
            let module = modules.loaded.remove(position);
            modules.residency.clear();
            modules.choose_regions();
            modules.links.retain(|_, link| {
                link.pointers.retain(|&(handle, _)| handle != module.handle);
                !link.pointers.is_empty()
            });
            module.variables.iter().try_for_each(|&id| self.remove_mapping(id))?;
            self.unbind(module.bound)?;
            self.gpu.unload_module(module.handle)?;
        }
        Ok(())
    }
}

fn compile(gpu: &Gpu, image: &Image) -> Result<Handle> {
    let (name, isa) = (gpu.name.to_string_lossy(), gpu.isa);
    if image.isa > isa {
        let error = error!("the program was built for sm_{}, but the GPU ({name}) is sm_{isa}", image.isa);
        return Err(error.help(format_args!("rebuild it with -misa=sm_{isa} or lower")));
    }
    // Machine code runs on the GPUs of its own generation. A driver that is too old for it may still take the PTX.
    let fits = !image.machine_code.is_empty() && image.isa / 10 == isa / 10 && SETTINGS.jit_level.is_none();
    if let Some(Ok(handle)) = fits.then(|| gpu.load_machine_code(&image.machine_code)) {
        return Ok(handle);
    }
    gpu.load_module(&image.ptx, SETTINGS.jit_level).map_err(|error| match gpu.driver.version() {
        Ok(driver) if error.driver_code() == Some(driver::UNSUPPORTED_PTX_VERSION) => {
            let (major, minor) = (image.ptx_version / 10, image.ptx_version % 10);
            error!("the program was built for PTX {major}.{minor}, which the driver (CUDA {driver}) is too old for")
                .note(error)
                .help("rebuild it with a lower -mptx= and -misa=, or upgrade the driver")
        }
        _ => error,
    })
}

struct LoadedModule<'a> {
    gpu: &'a Gpu,
    handle: Handle,
    wants_large_heap: bool,
}

// SAFETY: the driver aligns pinned memory to a page, and this is never freed.
unsafe impl Loader for LoadedModule<'_> {
    type Error = Error;

    fn has(&self, symbol: &str) -> bool {
        self.gpu.global(self.handle, symbol).is_ok()
    }

    fn write(&self, symbol: &str, bytes: &[u8]) -> Result<()> {
        self.gpu.upload(self.gpu.global(self.handle, symbol)?.0, HostRange::of(bytes), Handle::default())?;
        self.gpu.synchronize(Handle::default())
    }

    fn allocate(&self, bytes: u64, zeroed_prefix: u64) -> Result<u64> {
        let address = self.gpu.allocate(bytes)?.ok_or_else(|| error!("the device has no memory left"))?;
        self.gpu.fill(address, 0, zeroed_prefix as usize, Handle::default())?;
        self.gpu.synchronize(Handle::default()).map(|()| address)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<(NonNull<u8>, u64)> {
        let pinned = self.gpu.allocate_lasting(bytes)?;
        let host = NonNull::new(pinned.host.start as *mut u8).ok_or_else(|| error!("the driver gave no memory"))?;
        Ok((host, pinned.device))
    }

    fn wants_large_heap(&self) -> bool {
        self.wants_large_heap
    }

    fn memory_bytes(&self) -> u64 {
        self.gpu.free_and_total_bytes().map_or(0, |(_, total)| total)
    }
}
