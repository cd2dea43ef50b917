//! Kernels that are loaded at run time.

use crate::context;
use devpick::{Argument, DataType, Kernel, KernelBuilder, NamedArguments, Result, Scalar};

fn shapes(entry: &str) -> Kernel {
    KernelBuilder::from_file("tests/bindings/kernels/shapes.wgsl").unwrap().entry(entry).build().unwrap()
}

#[test]
fn a_signature_describes_each_struct() {
    let kernel = shapes("place");
    let signature = kernel.signature();
    assert_eq!(signature.parameters[0].ty, Some(DataType::Struct("Frame".into())));
    let frame = &signature.structs["Frame"];
    let offsets: Vec<_> = frame.members.iter().map(|member| (member.name.as_str(), member.offset)).collect();
    assert_eq!((offsets, frame.size), (vec![("turn", 0), ("id", 64), ("corners", 72), ("bodies", 96)], 160));

    let body = DataType::Struct("Body".into()).into();
    assert_eq!(frame.members[3].ty, DataType::Array { element: body, length: Some(2), stride: 32 });
    assert_eq!(signature.structs["Body"].members[1].ty, DataType::Vector { scalar: Scalar::F32, length: 3 });
    assert_eq!(Vec::from_iter(signature.structs.keys()), ["Body", "Frame"]);
    assert_eq!(shapes("stretch").signature().structs["Path"].size, 20);
}

#[test]
fn arguments_go_by_name_in_any_order() -> Result<()> {
    let context = context();
    let program = context.compile(&shapes("number"))?;
    let (bodies, mut points) = (context.upload(&[[2.0f32; 8]])?, context.zeros::<[f32; 4]>(1)?);
    let mut launch = |names: &[&str]| {
        let buffers = NamedArguments::new().with("points", &mut points).with("bodies", &bodies);
        let value = |name| if name == "piece" { Argument::value(&[5u32, 1]) } else { Argument::value(&[3.0f32; 3]) };
        let arguments = names.iter().fold(buffers, |arguments, &name| arguments.with(name, value(name)));
        program.launch(1, arguments).map_err(|error| error.to_string())
    };
    assert_eq!(launch(&["piece"]), Err("argument `shift: vec3<f32>` is missing".into()));
    assert_eq!(launch(&["shift", "piece", "shift"]), Err("argument `shift: vec3<f32>` is given more than once".into()));
    let unknown = "the kernel has no parameter `Shift`; it has shift, bodies, points, piece";
    assert_eq!(launch(&["piece", "Shift"]), Err(unknown.into()));
    assert_eq!(launch(&["piece", "shift"]), Ok(()));
    assert_eq!(points.to_vec()?, [[5.0, 2.0, 3.0, 0.0]]);
    Ok(())
}

#[test]
fn a_members_alignment_holds_wherever_its_struct_is_nested() -> Result<()> {
    let inner = "const WIDE = 64u; struct Inner { @align(WIDE) @size(2 * (4 + 2),) a: u32, b: u32 }";
    let source = "import package::inner::Inner as Aliased;
        struct Inner { a: u32, pair: array<Aliased, 2> }
        struct Outer { a: u32, @size(200) inner: Inner, b: u32 }
        @group(0) @binding(0) var<storage, read_write> outer: Outer;
        @compute @workgroup_size(1) fn main() { outer.b = 1; }";
    let kernel = Kernel::builder(source).module("inner", inner).build()?;
    let layout = |name: &str| {
        let found = &kernel.signature().structs[name];
        (found.members.iter().map(|member| member.offset).collect::<Vec<_>>(), found.size)
    };
    let expected = [(vec![0, 12], 64), (vec![0, 64], 192), (vec![0, 64, 264], 320)];
    assert_eq!(["inner_Inner", "Inner", "Outer"].map(layout), expected);
    Ok(())
}
