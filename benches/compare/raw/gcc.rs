//! Plain C with OpenMP, built by gcc for this processor and loaded into this process.

use super::{PingPong, Raw};
use crate::{Result, workload::Workload};
use devpick::{Context, HostBuffer};
use libloading::Library;
use std::ffi::c_int;
use std::{env, mem::ManuallyDrop, process::Command, time::Duration};

const FLAGS: [&str; 5] = ["-O3", "-march=native", "-ffast-math", "-fopenmp", "-fPIC"];
/// These would have libgomp's threads spin through native's turn, sleep within their own, or pin this thread.
const UNFAIR_VARIABLES: [&str; 5] =
    ["OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"];

pub struct RawGcc {
    /// Its host buffers have the alignment and huge pages of its own buffers.
    native: Context,
    threads: c_int,
    flags: Vec<&'static str>,
}

/// A kernel as `kernels/cpu/prelude.h` describes it, with these buffers.
type Kernel1 = unsafe extern "C" fn(usize, *const u32, *mut f32);
type Kernel2 = unsafe extern "C" fn(usize, *const u32, *mut f32, *mut f32);
type Kernel3 = unsafe extern "C" fn(usize, *const u32, *mut f32, *mut f32, *mut f32);
type Kernel4 = unsafe extern "C" fn(usize, *const u32, *mut f32, *mut f32, *mut f32, *mut f32);

pub struct Job {
    /// Never unloaded, since libgomp would go with it while its threads live.
    library: ManuallyDrop<Library>,
    name: &'static str,
    uniform: Vec<u32>,
    inputs: Vec<HostBuffer<f32>>,
    output: HostBuffer<f32>,
}

impl RawGcc {
    /// With the threads and the instruction set of the native device. There is none if gcc is missing.
    pub fn beside(native: &Context) -> Result<Option<Self>> {
        // macOS has clang under this name, without OpenMP.
        let has_openmp = Command::new("gcc").args(["-fopenmp", "-E", "-xc", "-"]).output();
        if !has_openmp.is_ok_and(|output| output.status.success()) {
            return Ok(None);
        }
        if let Some(name) = UNFAIR_VARIABLES.iter().find(|name| env::var_os(name).is_some()) {
            return Err(format!("unset {name}, which would skew the comparison with gcc").into());
        }
        let is_capped = native.device().properties.text("instruction_set") == Some("avx2");
        let flags = FLAGS.into_iter().chain(is_capped.then_some("-mno-avx512f")).collect();
        let threads = native.device().compute_units.unwrap_or(1).try_into()?;
        Ok(Some(Self { native: native.clone(), threads, flags }))
    }

    fn build(&self, source: &str) -> Result<Library> {
        let folder = tempfile::tempdir()?;
        std::fs::write(
            folder.path().join("kernel.c"),
            format!("{}{source}", include_str!("../kernels/cpu/prelude.h")),
        )?;
        let gcc = |arguments: &[&str]| -> Result {
            let output = Command::new("gcc").current_dir(&folder).args(arguments).output()?;
            if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
        };
        gcc(&[&self.flags[..], &["-c", "kernel.c"]].concat())?;
        // Linking with -ffast-math would add code that makes this process flush subnormal numbers to zero.
        gcc(&["-shared", "-fopenmp", "kernel.o", "-o", "kernel.so", "-lm"])?;
        // SAFETY: the only initialisers are those of libgomp and the C library.
        let library = unsafe { Library::new(folder.path().join("kernel.so")) }?;
        Ok(library)
    }

    fn buffer(&self, data: &[f32]) -> Result<HostBuffer<f32>> {
        let mut buffer = self.native.host_buffer(data.len())?;
        buffer.copy_from_slice(data);
        Ok(buffer)
    }
}

impl std::fmt::Display for RawGcc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "gcc {}, on {} threads", self.flags.join(" "), self.threads)
    }
}

impl Raw for RawGcc {
    type Job = Job;

    /// libgomp pauses 300,000 times before it sleeps, and a pause takes up to about 70 ns.
    const IDLE_SPIN: Option<Duration> = Some(Duration::from_millis(30));

    fn load(&self, workload: &Workload) -> Result<Job> {
        let library = ManuallyDrop::new(self.build(&workload.cpu_c)?);
        // SAFETY: this is the function's signature in OpenMP.
        unsafe { library.get::<unsafe extern "C" fn(c_int)>("omp_set_num_threads")?(self.threads) };
        Ok(Job {
            library,
            name: workload.name,
            uniform: workload.uniform.clone(),
            inputs: workload.inputs.iter().map(|data| self.buffer(data)).collect::<Result<_>>()?,
            output: self.buffer(&workload.output)?,
        })
    }

    fn run(&self, job: &mut Job, launches: usize) -> Result {
        let Job { library, name, uniform, inputs, output } = job;
        let (name, len, uniform, output) = (*name, output.len(), uniform.as_ptr(), output.as_mut_ptr());
        let inputs: Vec<_> = inputs.iter_mut().map(|input| input.as_mut_ptr()).collect();
        // SAFETY: every kernel here takes these arguments, and stays inside its buffers.
        (0..launches).try_for_each(|_| unsafe {
            match inputs[..] {
                [] => library.get::<Kernel1>(name)?(len, uniform, output),
                [a] => library.get::<Kernel2>(name)?(len, uniform, a, output),
                [a, b] => library.get::<Kernel3>(name)?(len, uniform, a, b, output),
                [a, b, c] => library.get::<Kernel4>(name)?(len, uniform, a, b, c, output),
                _ => return Err("the kernel has too many inputs".into()),
            }
            Ok(())
        })
    }

    /// One call takes every step, and their number is even, so the result is in the input.
    fn ping_pong(&self, workload: &Workload) -> Result<Vec<PingPong<'_>>> {
        let mut job = self.load(workload)?;
        Ok(vec![Box::new(move |into| {
            self.run(&mut job, 1)?;
            into.into_iter().for_each(|into| into.copy_from_slice(&job.inputs[0]));
            Ok(())
        })])
    }

    fn make_and_drop(&self, _: usize, _: usize) -> Result {
        Err("gcc's side has no allocator of its own".into())
    }

    fn upload(&self, job: &mut Job, data: &[f32]) -> Result {
        job.output.copy_from_slice(data);
        Ok(())
    }

    fn download(&self, job: &mut Job, into: &mut [f32]) -> Result {
        into.copy_from_slice(&job.output);
        Ok(())
    }
}
