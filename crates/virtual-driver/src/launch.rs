//! Kernels: their properties, and launching them.

use std::sync::{Arc, OnceLock};

use heddle_vgpu::{Kernel, Launch, Refusal, chip};

use crate::context::Context;
use crate::foreign::Out;
use crate::handle::{Handle, Table};
use crate::status::{Result, Status};
use crate::stream::Stream;
use crate::{check, lock};

/// Keys in the `extra` list of a launch, which a 0 ends.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

pub(crate) static FUNCTIONS: Table<Kernel> = Table::new();
static FIRST_TO_FAULT: OnceLock<Handle> = OnceLock::new();

/// By the numbers of `CUfunction_attribute`.
fn attribute(kernel: &Kernel, which: i32) -> Option<u64> {
    Some(match which {
        0 => kernel.max_threads.into(),
        1 => kernel.shared_bytes,
        // Constant memory.
        2 => 0,
        3 => kernel.local_bytes,
        4 => kernel.registers.into(),
        5 | 6 => (chip::COMPUTE_CAPABILITY.0 * 10 + chip::COMPUTE_CAPABILITY.1).into(),
        8 => chip::SHARED_BYTES_PER_BLOCK - kernel.shared_bytes,
        _ => return None,
    })
}

/// # Safety
/// `parameters` or `extra` is as `cuLaunchKernel` asks.
unsafe fn arguments(kernel: &Kernel, parameters: *const *const u8, extra: *const [usize; 2]) -> Result<Vec<u8>> {
    let mut bytes = vec![0; kernel.parameters.last().map_or(0, |last| last.end)];
    // SAFETY: the caller's promise.
    unsafe {
        if !parameters.is_null() {
            for (index, range) in kernel.parameters.iter().enumerate() {
                bytes[range.clone()].as_mut_ptr().copy_from(*parameters.add(index), range.len());
            }
        } else if !bytes.is_empty() {
            let pairs = (0..).map(|index| extra.wrapping_add(index));
            let pairs = pairs.take_while(|pair| !extra.is_null() && *pair.cast::<usize>() != 0).map(|pair| *pair);
            let value =
                |key| pairs.clone().find(|pair| pair[0] == key).map(|pair| pair[1]).ok_or(Status::INVALID_VALUE);
            let length = bytes.len().min(*(value(BUFFER_SIZE)? as *const usize));
            bytes.as_mut_ptr().copy_from(value(BUFFER_POINTER)? as *const u8, length);
        }
    }
    Ok(bytes)
}

/// `CUDA_KERNEL_NODE_PARAMS`, in its first version.
#[repr(C)]
pub struct KernelCall {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const u8,
    extra: *const [usize; 2],
}

#[derive(Clone)]
pub(crate) struct Prepared {
    function: Handle,
    launch: Arc<Launch>,
}

impl KernelCall {
    /// # Safety
    /// `parameters` or `extra` is as `cuLaunchKernel` asks.
    pub(crate) unsafe fn prepare(&self, context: &Context) -> Result<Prepared> {
        let kernel = FUNCTIONS.get(self.function)?;
        if kernel.device() != context.device {
            return Err(Status::INVALID_HANDLE);
        }
        let launch = Launch {
            // SAFETY: the caller's promise.
            arguments: unsafe { arguments(&kernel, self.parameters, self.extra) }?,
            kernel,
            grid: self.grid,
            block: self.block,
            dynamic_shared_bytes: self.shared_bytes.into(),
            limits: *lock(&context.limits),
        };
        launch.validate().map_err(|refusal| match refusal {
            Refusal::Dimensions | Refusal::SharedMemory => Status::INVALID_VALUE,
            Refusal::Threads => Status::LAUNCH_OUT_OF_RESOURCES,
        })?;
        Ok(Prepared { function: self.function, launch: Arc::new(launch) })
    }
}

pub(crate) fn submit(stream: &Stream, Prepared { function, launch }: Prepared) {
    let id = stream.queue.id;
    let job = move |health: Result| {
        health?;
        check::run(id, &launch).map_err(|fault| {
            FIRST_TO_FAULT.get_or_init(|| function);
            Status::of_fault(&fault)
        })
    };
    stream.submit(None, false, Box::new(job));
}

api! {
    /// Not in NVIDIA's driver.
    fn heddleFaultedKernel(function: Out<Handle>) {
        function.set(*FIRST_TO_FAULT.get().ok_or(Status::NOT_FOUND)?)
    }

    fn cuFuncGetAttribute(value: Out<i32>, which: i32, function: Handle) {
        value.set(attribute(&*FUNCTIONS.get(function)?, which).ok_or(Status::INVALID_VALUE)? as i32)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out<i32>, function: Handle, threads: i32, shared_bytes: u64) {
        blocks.set(FUNCTIONS.get(function)?.blocks_per_multiprocessor(threads as u32, shared_bytes) as i32)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        blocks: Out<i32>,
        threads: Out<i32>,
        function: Handle,
        shared_bytes_for: Option<extern "C" fn(i32) -> u64>,
        shared_bytes: u64,
        limit: i32,
    ) {
        let kernel = FUNCTIONS.get(function)?;
        let largest = if limit > 0 { kernel.max_threads.min(limit as u32) } else { kernel.max_threads };
        let sizes = (32..largest).step_by(32).chain([largest]).map(|size| {
            let shared_bytes = shared_bytes_for.map_or(shared_bytes, |bytes_for| bytes_for(size as i32));
            (kernel.blocks_per_multiprocessor(size, shared_bytes), size)
        });
        let (each, size) = sizes.max_by_key(|(each, size)| each * size).unwrap_or_default();
        blocks.set((each * chip::MULTIPROCESSORS) as i32).and(threads.set(size as i32))
    }

    fn cuLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: Handle,
        parameters: *const *const u8,
    ) {
        let (grid, block, stream) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], Stream::get(stream)?);
        let call = KernelCall { function, grid, block, shared_bytes, parameters, extra: std::ptr::null() };
        // SAFETY: the caller's promise.
        let prepared = unsafe { call.prepare(&stream.context) }?;
        let each = prepared.launch.kernel.blocks_per_multiprocessor(block.iter().product(), shared_bytes.into());
        if grid.map(u64::from).iter().product::<u64>() > (each * chip::MULTIPROCESSORS).into() {
            return Err(Status::COOPERATIVE_LAUNCH_TOO_LARGE);
        }
        submit(&stream, prepared);
        Ok(())
    }

    fn cuLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: Handle,
        parameters: *const *const u8,
        extra: *const [usize; 2],
    ) {
        let (grid, block, stream) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], Stream::get(stream)?);
        let call = KernelCall { function, grid, block, shared_bytes, parameters, extra };
        // SAFETY: the caller's promise.
        submit(&stream, unsafe { call.prepare(&stream.context) }?);
        Ok(())
    }
}
