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
