//! The mock as a user's tests drive it, and through it the checks that every backend relies on.

use devpick::mock::{Call, Fault, MockDevice};
use devpick::{
    Argument, Backend, Context, ErrorKind, Grid, Inventory, Kernel, Mock, Picker, Platform, Program, Result, Selector,
};
use std::sync::{Mutex, mpsc};
use std::{fmt::Debug, time::Duration};

const SAXPY: &str = "
    @group(0) @binding(0) var<uniform> a: f32;
    @group(0) @binding(1) var<storage, read> x: array<f32>;
    @group(0) @binding(2) var<storage, read_write> y: array<f32>;
    @compute @workgroup_size(64)
    fn saxpy(@builtin(global_invocation_id) id: vec3u) { y[id.x] += a * x[id.x]; }";

fn saxpy_in_doubles() -> Kernel {
    Kernel::wgsl(&format!("enable wgpu_f64;{}", SAXPY.replace("f32", "f64"))).unwrap()
}

fn selector(text: &str) -> Selector {
    text.parse().unwrap()
}

fn with_saxpy(mock: Mock) -> Mock {
    mock.kernel("saxpy", |launch| {
        let a: f32 = launch.uniform("a")?;
        launch.output::<f32>("y")?.iter_mut().zip(launch.input::<f32>("x")?).for_each(|(y, x)| *y += a * x);
        Ok(())
    })
}

/// Always names a selector, so that the tester's own settings play no part.
fn open(mock: &Mock, device: &str) -> Result<Context<Mock>> {
    Picker::new(mock.clone()).device(device).open()
}

fn compile(mock: &Mock, source: &str) -> (Context<Mock>, Program<Mock>) {
    let context = open(mock, "auto").unwrap();
    let program = context.compile(&Kernel::wgsl(source).unwrap()).unwrap();
    (context, program)
}

/// A kernel whose one argument, `data`, has this type.
fn taking(data: &str) -> (Context<Mock>, Program<Mock>) {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> data: {data};
         @compute @workgroup_size(1) fn touch() {{ data[0] = data[0]; }}"
    );
    compile(&Mock::new().kernel("touch", |_| Ok(())), &source)
}

fn run_saxpy(mock: &Mock, device: &str) -> Result<Vec<f32>> {
    let context = open(mock, device)?;
    let (x, mut y) = (context.upload(&[1.0f32, 2.0, 3.0])?, context.upload(&[10.0f32; 3])?);
    context.compile(&Kernel::wgsl(SAXPY)?)?.launch(3, (2.0f32, &x, &mut y))?;
    y.to_vec()
}

fn laptop() -> Mock {
    with_saxpy(Mock::with_devices([MockDevice::cpu("Core i7"), MockDevice::gpu("Arc A770").f64(false)]))
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "wanted {kind:?} with {words:?}: {error:?}");
}

mod scripting {
    use super::*;

    #[test]
    fn a_closure_computes_and_every_call_is_recorded() {
        let mock = laptop();
        assert_eq!(run_saxpy(&mock, "auto").unwrap(), [12.0, 14.0, 16.0]);
        let upload = [Call::Allocate { bytes: 12 }, Call::Write { offset: 0, bytes: 12 }];
        let run = [
            Call::Compile { kernel: "saxpy".into() },
            Call::Launch { kernel: "saxpy".into(), groups: [1, 1, 1] },
            Call::Read { offset: 0, bytes: 12 },
        ];
        assert_eq!(mock.calls(), [&[Call::Open][..], &upload, &upload, &run].concat());
        assert_eq!(mock.calls_on(&selector("cpu")), []);
    }

    #[test]
    fn a_missing_or_mistaken_closure_is_explained() {
        let declaration = Kernel::declare("idle", [1, 1, 1]);
        // SAFETY: the function takes nothing and does nothing.
        let in_c = unsafe { declaration.build([devpick::CSource::opencl("__kernel void idle() {}", "idle")]) }.unwrap();
        let launched = open(&Mock::new(), "auto").unwrap().compile(&in_c).unwrap().launch(1, ());
        assert_fails(launched, ErrorKind::Kernel, r#".kernel("idle""#);
        let mock = Mock::new().kernel("saxpy", |launch| launch.input::<f32>("z").map(drop));
        assert_fails(run_saxpy(&mock, "auto"), ErrorKind::Argument, "no argument `z`, only: a, x, y");
        let mock = Mock::new().kernel("saxpy", |launch| launch.output::<f32>("x").map(drop));
        assert_fails(run_saxpy(&mock, "auto"), ErrorKind::Argument, "MockLaunch::input");
        let mock = Mock::new().kernel("saxpy", |launch| launch.uniform::<f64>("a").map(drop));
        assert_fails(run_saxpy(&mock, "auto"), ErrorKind::Argument, "cannot be viewed as f64");
    }

    #[test]
    fn doubles_go_to_the_cpu_when_the_gpu_lacks_them_in_a_replay_too() {
        let replay = Mock::replay(Inventory::from_json(&laptop().inventory().to_json()).unwrap());
        for mock in [laptop(), replay] {
            for (kernel, expected) in [(Kernel::wgsl(SAXPY).unwrap(), "Arc A770"), (saxpy_in_doubles(), "Core i7")] {
                let context = Picker::new(mock.clone()).kernel(&kernel).device("auto").open().unwrap();
                assert_eq!(context.device().name, expected);
            }
        }
    }

    #[test]
    fn only_native_devices_need_no_driver() {
        let mock = Mock::with_devices([MockDevice::gpu("GPU"), MockDevice::cpu("Host").backend(Backend::Native)]);
        let (inventory, _) = Picker::new(mock.clone()).device("native").survey().unwrap();
        assert_eq!(inventory.devices().map(|device| &device.name).collect::<Vec<_>>(), ["Host"]);
        assert_eq!(open(&mock, "native").unwrap().device().name, "Host");
    }

    #[test]
    fn fresh_memory_is_junk() {
        use devpick::backend::Context as _;
        let context = open(&Mock::new(), "auto").unwrap();
        let mut bytes = [0; 5];
        let backend = context.backend_context().unwrap();
        // SAFETY: nothing else has the memory.
        unsafe { backend.read(&backend.allocate(5).unwrap(), 0, &mut bytes) }.unwrap();
        assert!(!bytes.contains(&0));
    }

    #[test]
    fn contexts_share_the_devices_memory_and_a_drop_frees_it() {
        let mock = Mock::with_devices([MockDevice::gpu("Tiny").memory(1000)]);
        let (first, second) = (open(&mock, "auto").unwrap(), open(&mock, "auto").unwrap());
        let held = first.zeros::<u8>(600).unwrap();
        assert_fails(second.zeros::<u8>(401), ErrorKind::OutOfMemory, "Tiny");
        drop(held);
        assert_eq!(second.zeros::<u8>(1000).unwrap().to_vec().unwrap(), [0; 1000]);
    }

    #[test]
    fn launches_on_two_contexts_overlap() {
        let ((tell_cpu, cpu_hears), (tell_gpu, gpu_hears)) = (mpsc::channel(), mpsc::channel());
        let ends = [(tell_gpu, Mutex::new(cpu_hears)), (tell_cpu, Mutex::new(gpu_hears))];
        let mock = laptop().kernel("saxpy", move |launch| {
            let (tell, hear) = &ends[launch.device().position.device as usize];
            tell.send(()).unwrap();
            hear.lock().unwrap().recv_timeout(Duration::from_secs(60)).expect("the other launch never started");
            Ok(())
        });
        std::thread::scope(|scope| {
            scope.spawn(|| run_saxpy(&mock, "cpu").unwrap());
            run_saxpy(&mock, "gpu").unwrap();
        });
    }
}

mod faults {
    use super::*;

    #[test]
    fn a_fault_strikes_only_the_devices_it_names() {
        let mock = laptop().fault(Fault::open_failure().on("gpu"));
        assert_fails(run_saxpy(&mock, "gpu"), ErrorKind::Driver, "opening ");
        assert_eq!(run_saxpy(&mock, "cpu").unwrap(), [12.0, 14.0, 16.0]);
        mock.assert_faults_used();
    }

    #[test]
    fn a_build_failure_keeps_its_log() {
        let error = run_saxpy(&laptop().fault(Fault::build_failure("no registers")), "auto").unwrap_err();
        assert_eq!((error.kind(), error.build_log()), (ErrorKind::Build, Some("no registers")));
    }

    #[test]
    fn the_device_outlives_a_lack_of_memory() {
        let context = open(&Mock::new().fault(Fault::out_of_memory().at_call(2).once()), "auto").unwrap();
        let outcomes = [(); 3].map(|()| context.zeros::<u32>(1).err().map(|error| error.kind()));
        assert_eq!(outcomes, [None, Some(ErrorKind::OutOfMemory), None]);
    }

    #[test]
    fn a_loss_at_any_call_is_reported() {
        for n in 1..=7 {
            let mock = laptop().fault(Fault::device_lost().at_call(n));
            assert_fails(run_saxpy(&mock, "auto"), ErrorKind::DeviceLost, "device lost");
            assert_eq!(mock.calls().len(), 1 + n);
        }
    }

    #[test]
    fn a_loss_sticks_to_its_context() {
        let mock = laptop();
        let context = open(&mock, "auto").unwrap();
        let buffer = context.upload(&[1u32]).unwrap();
        mock.inject(Fault::device_lost().once());
        assert_fails(context.finish(), ErrorKind::DeviceLost, "device lost");
        assert_fails(buffer.to_vec(), ErrorKind::DeviceLost, "device lost");
        assert_eq!(run_saxpy(&mock, "auto").unwrap(), [12.0, 14.0, 16.0]);
    }

    #[test]
    #[should_panic(expected = "never struck: device lost at call 8 on `gpu`")]
    fn an_unused_fault_is_named() {
        let mock = laptop().fault(Fault::device_lost().at_call(8).on("gpu"));
        run_saxpy(&mock, "auto").unwrap();
        mock.assert_faults_used();
    }
}

mod checks {
    use super::*;

    #[test]
    fn a_wrong_argument_is_named_and_never_reaches_the_device() {
        let mock = laptop();
        let (context, saxpy) = compile(&mock, SAXPY);
        let (x, mut y) = (context.zeros::<f32>(4).unwrap(), context.zeros::<f32>(4).unwrap());
        let integers = context.zeros::<u32>(4).unwrap();
        let ragged = context.zeros::<u8>(6).unwrap();
        let foreign = open(&mock, "auto").unwrap().zeros::<f32>(4).unwrap();
        let short = vec![Argument::bytes(&[0; 2]), (&x).into(), (&mut y).into()];
        let refusals = [
            (saxpy.launch(4, short), "`a: f32` takes 4 bytes"),
            (saxpy.launch(4, (&x, &mut y)), "takes 3 arguments (a, x, y), and was given 2"),
            (saxpy.launch(4, (2.0f64, &x, &mut y)), "`a: f32` was given f64"),
            (saxpy.launch(4, (&x, &x, &mut y)), "`a: f32` is a uniform"),
            (saxpy.launch(4, (2.0f32, 1.0f32, &mut y)), "`x: array<f32>` is a storage buffer"),
            (saxpy.launch(4, (2.0f32, &integers, &mut y)), "`x: array<f32>` was given u32"),
            (saxpy.launch(4, (2.0f32, &x, &y)), "`y: array<f32>` is `read_write`"),
            (saxpy.launch(4, (2.0f32, &ragged, &mut y)), "`x: array<f32>` was given 6 bytes"),
            (saxpy.launch(4, (2.0f32, &foreign, &mut y)), "`x: array<f32>` was given a buffer of another context"),
        ];
        for (result, words) in refusals {
            assert_fails(result, ErrorKind::Argument, words);
        }
        assert!(!mock.calls().iter().any(|call| matches!(call, Call::Launch { .. })));
    }

    #[test]
    fn elements_must_have_wgsls_stride() {
        let (context, program) = taking("array<vec3f>");
        let launched = program.launch(1, &mut context.zeros::<[f32; 3]>(4).unwrap());
        assert_fails(launched, ErrorKind::Argument, "has elements of 16 bytes");
        program.launch(1, &mut context.zeros::<[f32; 4]>(4).unwrap()).unwrap();
    }

    #[test]
    fn a_fixed_array_must_be_covered() {
        let (context, program) = taking("array<u32, 8>");
        assert_fails(program.launch(1, &mut context.zeros::<u32>(7).unwrap()), ErrorKind::Argument, "least 32 bytes");
        program.launch(1, &mut context.zeros::<u32>(8).unwrap()).unwrap();
    }

    #[test]
    fn grids_round_up_and_have_limits() {
        let mock = laptop();
        let (context, saxpy) = compile(&mock, SAXPY);
        let (x, mut y) = (context.zeros::<f32>(1).unwrap(), context.zeros::<f32>(1).unwrap());
        let mut launch = |grid: Grid| saxpy.launch(grid, (1.0f32, &x, &mut y));
        for grid in [65.into(), 0.into(), [64, 3, 2].into(), [5, 0].into(), Grid::groups([7, 2])] {
            launch(grid).unwrap();
        }
        for grid in [Grid::groups((1 << 26) + 1), Grid::groups([1 << 16, 1 << 15]), Grid::groups([usize::MAX; 3])] {
            assert_fails(launch(grid), ErrorKind::Argument, "too large");
        }
        let groups = |call| if let Call::Launch { groups, .. } = call { Some(groups) } else { None };
        assert_eq!(mock.calls().into_iter().filter_map(groups).collect::<Vec<_>>(), [[2, 1, 1], [1, 3, 2], [7, 2, 1]]);
    }

    #[test]
    fn ranges_count_elements_and_stay_inside() {
        let mock = Mock::new();
        let context = open(&mock, "auto").unwrap();
        let (source, mut target) = (context.upload(&[1u32, 2, 3, 4]).unwrap(), context.zeros::<u32>(4).unwrap());
        target.copy_from(2, &source, 1..3).unwrap();
        target.write(1, &[9]).unwrap();
        let foreign = open(&mock, "auto").unwrap().zeros::<u32>(4).unwrap();
        let (start, end) = (3, 1);
        let refusals = [
            (target.write(3, &[0, 0]), "2 elements from offset 3"),
            (target.write(usize::MAX, &[0]), "within a buffer of 4"),
            (target.read(4, &mut [0]), "from offset 4"),
            (target.copy_from(1, &source, ..), "4 elements from offset 1"),
            (target.copy_from(0, &source, 2..=4), "3 elements from offset 2"),
            (target.copy_from(0, &source, start..end), "runs backwards"),
            (target.copy_from(0, &foreign, ..), "another context"),
        ];
        for (result, words) in refusals {
            assert_fails(result, ErrorKind::Argument, words);
        }
        assert_eq!(target.to_vec().unwrap(), [0, 9, 2, 3]);
    }

    #[test]
    fn the_devices_limits_are_kept() {
        let small = MockDevice::gpu("Small").f64(false).with(|device| {
            device.limits.buffer_bytes = Some(64);
            device.limits.binding_bytes = Some(32);
        });
        let (context, saxpy) = compile(&with_saxpy(Mock::with_devices([small])), SAXPY);
        assert_fails(context.zeros::<f32>(17), ErrorKind::OutOfMemory, "per buffer");
        assert_fails(context.zeros::<f32>(usize::MAX), ErrorKind::OutOfMemory, "per buffer");
        let (x, mut y) = (context.zeros::<f32>(8).unwrap(), context.zeros::<f32>(9).unwrap());
        assert_fails(saxpy.launch(8, (1.0f32, &x, &mut y)), ErrorKind::Limit, "`y: array<f32>`");
        assert_fails(context.compile(&saxpy_in_doubles()), ErrorKind::Limit, "cannot run here");
    }
}
