//! Contexts, and each thread's stack of them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use heddle_vgpu::{Limits, chip};

use crate::device::valid_device;
use crate::foreign::Out;
use crate::handle::{Handle, Table};
use crate::lock;
use crate::queue::Queue;
use crate::status::{Result, Status};

const STACK_LIMIT: i32 = 0;
const PRINTF_LIMIT: i32 = 1;
const HEAP_LIMIT: i32 = 2;

static CONTEXTS: Table<Context> = Table::new();
static PRIMARY: Mutex<BTreeMap<u32, Handle>> = Mutex::new(BTreeMap::new());

thread_local! {
    // Programs call the driver from exit handlers, when locals with destructors are gone.
    static STACK: std::mem::ManuallyDrop<RefCell<Vec<Handle>>> = const { std::mem::ManuallyDrop::new(RefCell::new(Vec::new())) };
    pub(crate) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Context {
    pub device: u32,
    /// Differs from every other's, even if that had the same handle.
    id: Handle,
    pub limits: Mutex<Limits>,
    /// The first fault, which every later call reports.
    pub poison: Arc<OnceLock<Status>>,
    pub default_queue: Arc<Queue>,
    /// The others.
    pub queues: Mutex<Vec<Arc<Queue>>>,
}

impl Context {
    fn create(device: u32, handle: Handle) -> Handle {
        let poison = Arc::<OnceLock<Status>>::default();
        let (id, default_queue) = (Handle::unique(), Queue::new(poison.clone(), true));
        let context = Context { device, id, limits: Mutex::default(), poison, default_queue, queues: Mutex::default() };
        CONTEXTS.insert(handle, context)
    }

    fn get(handle: Handle) -> Result<Arc<Context>> {
        let is_reset = || lock(&PRIMARY).values().any(|&primary| primary == handle);
        CONTEXTS
            .get(handle)
            .map_err(|_| if is_reset() { Status::CONTEXT_IS_DESTROYED } else { Status::INVALID_CONTEXT })
    }

    /// The calling thread's, even if it has faulted.
    fn current_in_any_state() -> Result<Arc<Context>> {
        if IN_CALLBACK.get() {
            return Err(Status::NOT_PERMITTED);
        }
        Context::get(current_handle())
    }

    pub fn current() -> Result<Arc<Context>> {
        let context = Context::current_in_any_state()?;
        context.poison.get().copied().map_or(Ok(context), Err)
    }

    fn all_queues(&self) -> Vec<Arc<Queue>> {
        lock(&self.queues).iter().chain([&self.default_queue]).cloned().collect()
    }

    pub fn synchronize(&self) -> Result {
        self.all_queues().iter().try_for_each(|queue| queue.mark().synchronize())
    }
}

fn with_stack<T>(action: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| action(&mut stack.borrow_mut()))
}

fn current_handle() -> Handle {
    with_stack(|stack| stack.last().copied().unwrap_or_default())
}

api! {
    fn cuCtxCreate_v2(context: Out<Handle>, _flags: u32, device: i32) {
        let handle = Context::create(valid_device(device)?, Handle::unique());
        with_stack(|stack| stack.push(handle));
        context.set(handle)
    }

    fn cuCtxDestroy_v2(context: Handle) {
        let destroyed = CONTEXTS.remove(context).or(Err(Status::INVALID_CONTEXT))?;
        with_stack(|stack| stack.pop_if(|top| *top == context));
        destroyed.all_queues().iter().for_each(|queue| queue.close());
        Ok(())
    }

    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) {
        let device = valid_device(device)?;
        let mut primary = lock(&PRIMARY);
        let handle = *primary.entry(device).or_insert_with(Handle::unique);
        context.set(if CONTEXTS.get(handle).is_ok() { handle } else { Context::create(device, handle) })
    }

    /// Frees the device's memory and ends its streams. The context keeps its handle when it is retained again.
    fn cuDevicePrimaryCtxReset_v2(device: i32) {
        let device = valid_device(device)?;
        let handle = lock(&PRIMARY).get(&device).copied();
        let Some(context) = handle.and_then(|handle| CONTEXTS.remove(handle).ok()) else { return Ok(()) };
        _ = context.synchronize();
        context.poison.get_or_init(|| Status::CONTEXT_IS_DESTROYED);
        context.all_queues().iter().for_each(|queue| queue.close());
        crate::memory::free_all(device);
        Ok(())
    }

    fn cuCtxGetId(context: Handle, id: Out<u64>) {
        id.set(Context::get(if context == Handle::NULL { current_handle() } else { context })?.id.0 as u64)
    }

    /// The primary context lasts until it is reset.
    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        valid_device(device).map(drop)
    }

    fn cuCtxGetCurrent(context: Out<Handle>) {
        context.set(current_handle())
    }

    fn cuCtxSetCurrent(context: Handle) {
        let next = if context == Handle::NULL { None } else { Context::get(context).map(|_| Some(context))? };
        with_stack(|stack| {
            stack.pop();
            stack.extend(next);
        });
        Ok(())
    }

    fn cuCtxPushCurrent_v2(context: Handle) {
        Context::get(context).map(|_| with_stack(|stack| stack.push(context)))
    }

    fn cuCtxPopCurrent_v2(context: Out<Handle>) {
        context.offer(with_stack(Vec::pop).ok_or(Status::INVALID_CONTEXT)?)
    }

    fn cuCtxGetDevice(device: Out<i32>) {
        device.set(Context::current_in_any_state()?.device as i32)
    }

    fn cuCtxSynchronize() {
        Context::current()?.synchronize()
    }

    fn cuCtxSetLimit(which: i32, bytes: u64) {
        let context = Context::current()?;
        let mut limits = lock(&context.limits);
        match which {
            STACK_LIMIT if bytes <= chip::LOCAL_BYTES_PER_THREAD => limits.stack_bytes = bytes,
            HEAP_LIMIT if bytes <= chip::MEMORY_BYTES => limits.heap_bytes = bytes,
            // Output is not buffered.
            PRINTF_LIMIT => {}
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    }

    fn cuCtxGetLimit(bytes: Out<u64>, which: i32) {
        let limits = *lock(&Context::current()?.limits);
        match which {
            STACK_LIMIT => bytes.set(limits.stack_bytes),
            HEAP_LIMIT => bytes.set(limits.heap_bytes),
            _ => Err(Status::INVALID_VALUE),
        }
    }
}
