use crate::{context, picker};
use devpick::mock::MockDevice;
use devpick::settings::{Config, Settings};
use devpick::typed::{Input, Output, Pair, RuntimeSized, StructBuffer, Vec3};
use devpick::{Context, Grid, Mock, Platform, Real, Result};
use shapes::{Body, Frame};
use std::mem::offset_of;

#[devpick::kernels("tests/bindings/kernels/shapes.wgsl")]
mod shapes {}

#[devpick::kernels("tests/bindings/kernels/names.wgsl")]
mod names {}

#[devpick::kernels("tests/bindings/kernels/precise.wgsl", real = f32 | f64)]
mod precise {}

#[devpick::kernels("tests/bindings/kernels/precise.wgsl", real = f64, root = "tests/bindings/kernels")]
mod double {}

#[devpick::kernels("tests/bindings/kernels/unset.wgsl", real = f64)]
mod unset {}

#[devpick::kernels("tests/bindings/kernels/lines.wgsl", real = f32 | f64)]
mod lines {}

#[devpick::kernels("tests/bindings/kernels/precise.wgsl", real = f32 | f64)]
mod sharing {
    pub use super::lines::Line;
}

fn place(kernels: &shapes::Kernels) -> Result<[f32; 3]> {
    let context = picker(Mock::new()).kernels(kernels).open()?;
    let body = Body { mass: 2.0, pos: [1.0, 2.0, 3.0], ..Default::default() };
    let frame = Frame {
        turn: [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]].into(),
        corners: [[0.0, 0.0], [0.0, 10.0]],
        bodies: [Body::default(), body],
        ..Default::default()
    };
    let (bodies, mut points) = (context.upload(&[body])?, context.zeros(1)?);
    let arguments = shapes::Place { shift: [0.0, 0.0, 0.5], points: &mut points, bodies: &bodies, frame };
    kernels.compile(&context)?.place.launch(1, arguments)?;
    Ok(points.to_vec()?[0].into())
}

#[test]
fn structs_have_wgsls_layout_and_arguments_go_by_name() {
    assert_eq!((offset_of!(Body, pos), size_of::<Body>()), (16, 32));
    let offsets = [offset_of!(Frame, id), offset_of!(Frame, corners), offset_of!(Frame, bodies), size_of::<Frame>()];
    assert_eq!(offsets, [64, 72, 96, 160]);
    assert_eq!(place(&shapes::kernels().unwrap()), Ok([16.0, 22.0, 34.5]));
}

#[test]
fn padding_is_neither_shown_nor_compared() {
    let dirty: Body = bytemuck::cast([2.0f32, 9.0, 9.0, 9.0, 1.0, 2.0, 3.0, 9.0]);
    assert_eq!((dirty, format!("{dirty:?}")), (shapes::ORIGIN, "Body { mass: 2.0, pos: [1.0, 2.0, 3.0] }".into()));
}

#[test]
fn constants_have_their_types() {
    let integers: (i32, u32, u32) = (shapes::COUNT, shapes::LARGE, shapes::LANES);
    assert_eq!((integers, shapes::THIRD, shapes::IS_SMALL), ((3, 3_000_000_000, 4), 1.0f32 / 3.0, true));
    assert_eq!(shapes::SHIFT, 6i32);
    assert_eq!(shapes::AXES, [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0]].map(Vec3::from));
    assert_eq!(<[[f32; 3]; 2]>::from(shapes::TURN), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!((precise::TENTH::<f32>(), precise::TENTH::<f64>(), double::TENTH, precise::STEPS), (0.1, 0.1, 0.1, 10));
}

#[test]
fn overrides_are_set_or_keep_their_defaults() -> Result<()> {
    let kernels = shapes::Overrides { GAIN: Some(2.0), ..Default::default() }.kernels()?;
    assert_eq!(place(&kernels)?, [32.0, 44.0, 69.0]);
    assert_eq!(place(&shapes::Overrides { GAIN: None, FLIP: Some(true) }.kernels()?)?, [-16.0, -22.0, -34.5]);
    assert_eq!(place(&shapes::kernels()?)?, [16.0, 22.0, 34.5]);

    let (context, kernels) = (context(), unset::Overrides { LANES: 7, ANGLE: 1.0, SLOPE: None }.kernels()?);
    let mut count = context.zeros(1)?;
    kernels.tally.compile(&context)?.launch(Grid::groups(2), unset::Tally { count: &mut count })?;
    assert_eq!(count.to_vec()?, [14]);
    Ok(())
}

#[test]
fn a_struct_may_end_in_a_runtime_array() -> Result<()> {
    let context = context();
    let header = shapes::Path { scale: [0.0, 0.0, 0.0, 3.0], visits: 10 };
    let mut path = StructBuffer::new(&context, &header, &[1.0, 2.0, 0.0])?;
    path.write_items(2, &[4.0])?;
    shapes::compile(&context)?.stretch.launch(path.len(), shapes::Stretch { path: &mut path })?;
    assert_eq!((path.header()?.visits, path.items()?), (13, vec![3.0, 6.0, 12.0]));
    assert!(path.write_items(3, &[0.0]).unwrap_err().to_string().contains("do not lie within a buffer of 3"));
    Ok(())
}

#[test]
fn names_that_rust_or_the_generator_use_are_kept_or_give_way() -> Result<()> {
    let context = context();
    let kernels = names::Kernels { r#dyn: [0, 100], ..Default::default() };
    let (given, mut sum) = (context.upload(&[names::Result { kernels }])?, context.zeros(1)?);
    let arguments = names::MainArguments { r#in: names::Main { r#in: 20 }, Ok: &given, r#dyn: &mut sum };
    let programs = names::compile(&context)?;
    programs.main.launch(1, arguments)?;
    programs.kernels.launch(1, names::KernelsArguments {})?;
    assert_eq!(sum.to_vec()?[0].P.R, 120 + names::open_ + names::context_ + 4);
    Ok(())
}

fn sample<R: Real, P: Platform>(context: &Context<P>) -> Result<f64> {
    let line = precise::Line { is_curved: 1, slope: R::from_f64(2.0), offset: R::one(), ..Default::default() };
    let mut samples =
        StructBuffer::new(context, &precise::Samples { count: 4, ..Default::default() }, &[R::zero(); 4])?;
    let kernels = precise::Overrides { START: Some(R::from_f64(0.7)) }.kernels()?;
    kernels.sample.compile(context)?.launch(4, precise::Sample { line, samples: &mut samples })?;
    Ok(samples.items()?[3].into())
}

#[test]
fn one_function_serves_both_precisions() {
    let error = |found: Result<f64>| (found.unwrap() - (2.0 * 1f64.sin() + 1.0)).abs();
    let context = context();
    assert!((1e-9..1e-6).contains(&error(sample::<f32, _>(&context))) && error(sample::<f64, _>(&context)) < 1e-15);
    assert_eq!(
        [size_of::<precise::Line<f32>>(), size_of::<precise::Line<f64>>(), size_of::<double::Line>()],
        [12, 24, 24]
    );
}

#[test]
fn modules_can_share_a_struct() -> Result<()> {
    let context = context();
    let line = lines::Line { offset: 5.0, ..Default::default() };
    let mut samples = StructBuffer::new(&context, &sharing::Samples { count: 1, ..Default::default() }, &[0.0])?;
    sharing::compile::<f64, _>(&context)?.sample.launch(1, sharing::Sample { line, samples: &mut samples })?;
    assert_eq!(samples.items()?, [5.0]);
    Ok(())
}

#[test]
fn a_module_steers_the_choice() {
    let mock = || Mock::with_devices([MockDevice::gpu("Single").f64(false), MockDevice::cpu("Double").f64(true)]);
    let chosen = |picker: devpick::Picker<Mock>| picker.open().unwrap().device().name.clone();
    assert_eq!(chosen(picker(mock()).kernels(&precise::kernels::<f32>().unwrap())), "Single");
    assert_eq!(chosen(picker(mock()).kernels(&double::kernels().unwrap())), "Double");
    for name in ["shapes", "stretch"] {
        let mut settings = Settings::default();
        settings.user = Config::parse(&format!("kernel.{name}.device = 'cpu'"), "user.toml").unwrap();
        let picker = picker(mock()).settings(settings);
        assert_eq!(chosen(picker.kernels(&shapes::kernels().unwrap())), "Double");
    }
}

#[test]
fn a_job_runs_on_a_group() -> Result<()> {
    let kernels = shapes::kernels()?;
    let group = picker(Mock::with_devices(["A", "B"].map(MockDevice::gpu))).kernels(&kernels).open_group()?;
    let bodies: Vec<_> = (0..500).map(|index| Body { mass: -index as f32, ..Default::default() }).collect();
    let mut points = vec![Vec3::default(); bodies.len()];
    let arguments = shapes::NumberJob {
        piece: Pair::Piece,
        shift: [0.0, 0.0, 7.0],
        bodies: Input::Split(&bodies),
        points: Output::Zeroed(&mut points),
    };
    group.run(kernels.number.job(bodies.len(), arguments).budget(4096))?;
    assert!(points.into_iter().eq((0..500).map(|index| [index as f32, -index as f32, 7.0].into())));
    Ok(())
}

#[test]
fn a_job_shares_a_struct_that_ends_in_an_array() -> Result<()> {
    let kernels = unset::Overrides { LANES: 1, ANGLE: 1.0, SLOPE: None }.kernels()?;
    let (group, mut values) = (picker(Mock::new()).kernels(&kernels).open_group()?, [1.0, 0.0]);
    let table = unset::Table { scale: 0.5 }.with_items(&[2.0, 4.0]);
    let arguments = unset::LookUpJob { table: Input::Shared(&table), values: Output::InPlace(&mut values) };
    group.run(kernels.look_up.job(2, arguments))?;
    assert_eq!(values, [4.0 * 1f64.sin(), 2.0 * 1f64.sin()]);
    Ok(())
}

#[test]
fn a_finding_names_the_file_from_the_crates_folder() -> Result<()> {
    let context = context();
    let mut samples = StructBuffer::new(&context, &double::Samples { count: 2, ..Default::default() }, &[0.0])?;
    double::compile(&context)?.sample.launch(2, double::Sample { line: Default::default(), samples: &mut samples })?;
    let error = context.finish().unwrap_err();
    assert_eq!((&*error.findings()[0].file, error.findings()[0].line), ("tests/bindings/kernels/precise.wgsl", 15));
    Ok(())
}
