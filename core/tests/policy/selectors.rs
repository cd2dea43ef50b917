//! What selectors mean.

use crate::machines::{choice, device, laptop, winner};
use devpick_core::{Backend, Class, ErrorKind, Inventory, Request, Selector, select};

#[test]
fn each_kind_of_term_chooses_as_documented() {
    for (selector, expected) in [
        ("", "opencl:1.1"),
        ("  GPU , ! Discrete ", "opencl:1.0"),
        ("opencl:0", "opencl:0.0"),
        ("opencl:1.0", "opencl:1.0"),
        ("f64", "opencl:0.0"),
        ("memory>=17GiB", "opencl:0.0"),
        ("platform=graphics,name=\"iris x\"", "opencl:1.0"),
        ("vendor=intel", "opencl:1.1"),
        ("770", "opencl:1.1"),
        ("4090", "none"),
        ("4090;", "none"),
        ("4090; auto", "opencl:1.1"),
        ("cpu; gpu", "opencl:0.0"),
    ] {
        assert_eq!(choice(&laptop(), selector), expected, "{selector}");
    }
}

#[test]
fn software_serves_only_when_named() {
    for selector in ["software", "llvmpipe", "wgpu:0", "wgpu/vulkan/llvmpipe", "wgpu"] {
        assert_eq!(choice(&laptop(), selector), "wgpu:0", "{selector}");
    }
    let alone = Inventory::from_iter(laptop().devices().filter(|device| device.class == Class::Software).cloned());
    for selector in ["auto", "f64", "!gpu", "mesa", "memory>=1GiB"] {
        assert_eq!(choice(&alone, selector), "none", "{selector}");
    }
    let mut request = Request::default();
    request.backend = Some(Backend::Wgpu);
    assert_eq!(winner(&select(&alone, &request)), "wgpu:0");
}

#[test]
fn a_pasted_name_or_id_always_works() {
    let names = [
        "RTX 3060",
        "RTX 3060 Ti",
        "AMD Radeon RX 6700 XT (navi22, LLVM 15.0.7, DRM 3.49)",
        "Advanced Micro Devices, Inc. Vega",
        "gfx906:sramecc+:xnack-",
        "Card; second edition",
        "The \"fast\" one",
        "Studio 27\", rev 2",
        "\"Quoted\" card, cpu",
        "Unclosed (bracket, here",
        "Wow, !gpu",
        "İris® 摩尔",
    ];
    let at = |(index, name): (usize, &&str)| device(&format!("opencl:0.{index}"), name, Class::Discrete, "Any");
    let machine = Inventory::from_iter(names.iter().enumerate().map(at));
    for device in machine.devices() {
        let (name, id) = (&device.name, &device.id);
        for text in [name.clone(), format!(" {} \r\n", name.to_ascii_uppercase()), id.clone(), format!("id={id}")] {
            assert_eq!(choice(&machine, &text), device.position.to_string(), "{text}");
        }
    }
}

#[test]
fn malformed_selectors_are_input_errors() {
    for text in ["!", "name=", "name=\"open", "memory>=lots", "memory<1", "opencl:x", "pci=zz", &"a".repeat(5000)] {
        assert_eq!(text.parse::<Selector>().unwrap_err().kind(), ErrorKind::Input, "{text}");
    }
}
