//! Programs that use devpick, for the tests to run. Each is this executable with [`FLAG`], and prints JSON.

use crate::machine::{ANSWER, kernel, wait_for};
use devpick::{Auto, Context, Kernel, OpenCl, Picker, Platform, Result, compat::Tool};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, ffi::CString, fs, process, sync::Barrier, thread};

pub const FLAG: &str = "--application";
pub const CROWD: usize = 32;

pub fn run_if_asked() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [FLAG, arguments @ ..] = &Vec::from_iter(arguments.iter().map(String::as_str))[..] else { return };
    let outcome = match *arguments {
        ["threads"] => Ok(threads()),
        ["opencl", name] => through_opencl(name),
        ["launch", ref names @ ..] => launch(names),
        ["abort-while-busy"] => abort_while_busy(),
        ["kill-worker", signal, state] => kill_worker(signal.parse().unwrap(), state == "busy"),
        ["few-descriptors", left] => few_descriptors(left.parse().unwrap()),
        ["fill-memory", "auto"] => fill_memory(Auto::new()),
        ["fill-memory", "opencl"] => fill_memory(OpenCl::new()),
        ["small-stack"] => thread::Builder::new().stack_size(128 << 10).spawn(nested_kernel).unwrap().join().unwrap(),
        ["claim-while-spawning"] => Ok(claim_while_spawning()),
        ["host", library] => Ok(host(library)),
        _ => panic!("no such application"),
    };
    println!("{}", outcome.unwrap_or_else(|error| json!(format!("{:?}", error.kind()))));
    process::exit(0)
}

fn named(name: &str) -> Kernel {
    Kernel::wgsl(&kernel(name)).unwrap()
}

/// Checks the answer, and returns the platform that gave it.
fn compute<P: Platform>(context: &Context<P>, kernel: &Kernel) -> Result<Value> {
    let mut values = context.zeros::<u32>(ANSWER.len())?;
    context.compile(kernel)?.launch(ANSWER.len(), &mut values)?;
    assert_eq!(values.to_vec()?, ANSWER);
    Ok(json!(context.device().platform))
}

fn threads() -> Value {
    let (kernel, start) = (named("squares"), Barrier::new(CROWD));
    let work = || {
        start.wait();
        compute(&devpick::open(Auto::new(), &kernel)?, &kernel)
    };
    json!(thread::scope(|scope| [(); CROWD].map(|()| scope.spawn(work)).map(|thread| thread.join().unwrap().unwrap())))
}

/// As other people's programs do, it loads every driver into its own process. With `PYOPENCL_CTX` it chooses by that.
fn through_opencl(name: &str) -> Result<Value> {
    let (kernel, mut settings) = (named(name), devpick::settings::Settings::default());
    settings.variables = env::vars().filter(|(name, _)| name == "PYOPENCL_CTX").collect();
    let tool = settings.variables.get("PYOPENCL_CTX").map(|_| Tool::PyOpenCl);
    let picker = tool.into_iter().fold(Picker::new(OpenCl::new()), Picker::compat).settings(settings);
    let platforms = Vec::from_iter(OpenCl::new().inventory().platforms().iter().map(|it| it.name.clone()));
    Ok(json!({"chosen": compute(&picker.kernel(&kernel).open()?, &kernel)?, "platforms": platforms}))
}

/// Queues them all in a worker, and then waits.
fn launch(names: &[&str]) -> Result<Value> {
    let context = Picker::new(Auto::new()).isolate().open()?;
    let programs = names.iter().map(|name| context.compile(&named(name))).collect::<Result<Vec<_>>>()?;
    let mut values = context.zeros::<u32>(ANSWER.len())?;
    programs.iter().try_for_each(|program| program.launch(ANSWER.len(), &mut values))?;
    Ok(json!(values.to_vec()?))
}

fn abort_while_busy() -> Result<Value> {
    let kernel = devpick::KernelBuilder::from_file("squares.wgsl")?.build()?;
    let context = devpick::open(Auto::new(), &kernel)?;
    let mut values = context.zeros::<u32>(ANSWER.len())?;
    context.compile(&kernel)?.launch(ANSWER.len(), &mut values)?;
    thread::spawn(|| process::abort()).join().unwrap()
}

fn kill_worker(signal: i32, is_busy: bool) -> Result<Value> {
    let context = Picker::new(Auto::new()).isolate().open()?;
    let (program, mut values) = (context.compile(&named("squares"))?, context.zeros::<u32>(ANSWER.len())?);
    context.finish()?;
    if is_busy {
        program.launch(ANSWER.len(), &mut values)?;
    }
    // The last to load the fake.
    let log = fs::read_to_string("drivers/fake.log").unwrap();
    let worker = log.lines().last().and_then(|line| line.split(' ').next()?.parse().ok()).unwrap();
    // It takes a moment to go back to waiting for requests.
    let is_asleep = || fs::read_to_string(format!("/proc/{worker}/stat")).unwrap().contains(") S ").then_some(());
    wait_for("the worker to rest", is_asleep);
    // SAFETY: it takes no pointer. It is repeated, since LLVM catches the first of some signals.
    wait_for("the worker to end", || (unsafe { libc::kill(worker, signal) } != 0).then_some(()));
    program.launch(ANSWER.len(), &mut values)?;
    Ok(json!(values.to_vec()?))
}

/// The platforms that are chosen with so many descriptors left, and then with all.
fn few_descriptors(left: usize) -> Result<Value> {
    let mut files: Vec<_> = std::iter::from_fn(|| fs::File::open("/dev/null").ok()).collect();
    files.truncate(files.len() - left);
    let platform = || Picker::new(Auto::new()).open().map(|context| context.device().platform.clone());
    let short = platform()?;
    drop(files);
    Ok(json!([short, platform()?]))
}

/// How allocating ends, and who computes afterwards.
fn fill_memory<P: Platform>(platform: P) -> Result<Value> {
    let (context, kernel) = (Picker::new(platform).device("opencl").open()?, named("squares"));
    let buffers =
        std::iter::repeat_with(|| context.zeros::<u8>(256 << 20).and_then(|it| context.finish().map(|()| it)));
    let end = buffers.take(64).collect::<Result<Vec<_>>>().map(drop).map_err(|error| format!("{:?}", error.kind()));
    Ok(json!([end.err(), compute(&context, &kernel)?]))
}

fn nested_kernel() -> Result<Value> {
    let branches: String = (100..220).map(|number| format!("if values[id.x] != {number}u {{ ")).collect();
    let source = kernel("nested").replace("{ values", &format!("{{ {branches} values")) + &"}".repeat(120);
    let kernel = Kernel::wgsl(&source)?;
    compute(&devpick::open(Auto::new(), &kernel)?, &kernel)
}

/// How many claims were refused, although nobody else made any.
fn claim_while_spawning() -> Value {
    use std::os::unix::process::CommandExt;
    let is_done = AtomicBool::new(false);
    let spawn = || {
        let mut command = process::Command::new("true");
        // SAFETY: a forked child may sleep. That widens the moment in which it holds all our descriptors.
        unsafe { command.pre_exec(|| Ok(_ = libc::usleep(20_000))) };
        while !is_done.load(Relaxed) {
            command.status().unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(spawn);
        let picker = Picker::new(Auto::new()).device("native");
        let claim_a_while =
            |_: &u32| picker.claim().map(|_held| thread::sleep(std::time::Duration::from_millis(2))).is_err();
        let refused = (0..100).filter(claim_a_while).count();
        is_done.store(true, Relaxed);
        json!(refused)
    })
}

/// What `plug_in.rs` says when it is loaded into this program.
fn host(library: &str) -> Value {
    let library = CString::new(library).unwrap();
    // SAFETY: the names end in a NUL, and the function takes nothing and gives a C string.
    let explanation = unsafe {
        let function = libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), c"explain_choice".as_ptr());
        assert!(!function.is_null());
        std::ffi::CStr::from_ptr(std::mem::transmute::<*mut libc::c_void, extern "C" fn() -> *const libc::c_char>(
            function,
        )())
    };
    json!(explanation.to_string_lossy())
}
