//! The calls that start kernels, one at a time or as a graph.

use std::ffi::c_void;

use smallvec::SmallVec;

use super::{Driver, Function, Handle, NOT_SUPPORTED, unless};
use crate::error::Result;

/// A kernel that is ready to start.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    pub function: Function,
    pub blocks: u32,
    pub threads: u32,
    pub parameters: Vec<u64>,
    /// The driver starts it only when all its blocks can run at once, even on a GPU that others use.
    pub is_cooperative: bool,
}

/// `CUDA_KERNEL_NODE_PARAMS`, in its first version.
#[repr(C)]
pub struct KernelNode {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const u64,
    extra: *const c_void,
}

impl Launch {
    fn addresses(&self) -> SmallVec<[*const u64; 32]> {
        self.parameters.iter().map(std::ptr::from_ref).collect()
    }
}

impl Driver {
    pub fn launch(&self, launch: &Launch, stream: Handle) -> Result<()> {
        let (&Launch { function, blocks, threads, .. }, parameters) = (launch, launch.addresses());
        let (parameters, extra) = (parameters.as_ptr(), std::ptr::null());
        if launch.is_cooperative {
            let launched = call!(
                self,
                cuLaunchCooperativeKernel(function.handle, blocks, 1, 1, threads, 1, 1, 0, stream, parameters)
            );
            // Some setups, such as MPS before Volta, have no such launches.
            if unless(launched, NOT_SUPPORTED)?.is_some() {
                return Ok(());
            }
        }
        call!(self, cuLaunchKernel(function.handle, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, extra))
    }

    /// Only the virtual GPU can tell.
    pub fn has_faulted_in(&self, function: Function) -> bool {
        let mut kernel = Handle::default();
        // SAFETY: it writes one handle.
        self.heddleFaultedKernel.is_some_and(|get| unsafe { get(&mut kernel) } == 0) && kernel == function.handle
    }

    /// An executable graph of these kernels, one after the other. `None` if the driver makes none.
    pub fn create_graph<'a>(&self, mut launches: impl Iterator<Item = &'a Launch>) -> Option<Handle> {
        let instantiate = self.cuGraphInstantiateWithFlags?;
        let graph = get!(self, cuGraphCreate(0)).ok()?;
        let chained = launches.try_fold(None, |previous: Option<Handle>, launch| {
            let (addresses, previous) = (launch.addresses(), previous.as_slice());
            let node = KernelNode {
                function: launch.function.handle,
                grid: [launch.blocks, 1, 1],
                block: [launch.threads, 1, 1],
                shared_bytes: 0,
                parameters: addresses.as_ptr(),
                extra: std::ptr::null(),
            };
            let after = previous.first().map_or(std::ptr::null(), std::ptr::from_ref);
            get!(self, cuGraphAddKernelNode(graph, after, previous.len(), &node)).map(Some)
        });
        let mut executable = Handle::default();
        // SAFETY: the graph is live.
        let is_made = chained.is_ok() && unsafe { instantiate(&mut executable, graph, 0) } == 0;
        _ = call!(self, cuGraphDestroy(graph));
        is_made.then_some(executable)
    }

    pub fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        call!(self, cuGraphLaunch(graph, stream))
    }

    /// The driver frees it once it has ended.
    pub fn destroy_graph(&self, graph: Handle) {
        _ = call!(self, cuGraphExecDestroy(graph));
    }
}
