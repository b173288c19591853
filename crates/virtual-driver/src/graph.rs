//! Graphs of kernels. Nodes run in the order in which they were added, which respects their dependences.

use std::sync::Mutex;

use crate::foreign::Out;
use crate::handle::{Handle, Table};
use crate::launch::{KernelCall, Prepared, submit};
use crate::lock;
use crate::status::Status;
use crate::stream::Stream;

static GRAPHS: Table<Mutex<Vec<Prepared>>> = Table::new();
static EXECUTABLES: Table<Vec<Prepared>> = Table::new();

api! {
    fn cuGraphCreate(graph: Out<Handle>, _flags: u32) {
        graph.set(GRAPHS.add(Mutex::default()))
    }

    fn cuGraphDestroy(graph: Handle) {
        GRAPHS.remove(graph).map(drop)
    }

    fn cuGraphAddKernelNode(node: Out<Handle>, graph: Handle, _after: *const Handle, _count: usize, call: Option<&KernelCall>) {
        // SAFETY: the caller's promise.
        let launch = unsafe { call.ok_or(Status::INVALID_VALUE)?.prepare(&*crate::context::Context::current()?) }?;
        lock(&*GRAPHS.get(graph)?).push(launch);
        node.set(Handle::unique())
    }

    fn cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, _flags: u64) {
        executable.set(EXECUTABLES.add(lock(&*GRAPHS.get(graph)?).clone()))
    }

    fn cuGraphExecDestroy(executable: Handle) {
        EXECUTABLES.remove(executable).map(drop)
    }

    fn cuGraphLaunch(executable: Handle, stream: Handle) {
        let stream = Stream::get(stream)?;
        EXECUTABLES.get(executable)?.iter().for_each(|launch| submit(&stream, launch.clone()));
        Ok(())
    }
}
