use crate::{behind_an_empty_platform, device, machine, plain, workstation};
use devpick_core::compat::Tool;
use devpick_core::{Class, ErrorKind, Inventory, Needs, Origin, Request, Variables, select};

const MISS: &str = "!auto (noted)";
const MALFORMED: &str = "malformed";

/// Reads `NAME=value|NAME=value`, putting `prefix` before each name.
fn variables(prefix: &str, settings: &str) -> Variables {
    let pairs = settings.split('|').filter_map(|setting| setting.split_once('='));
    pairs.map(|(name, value)| (format!("{prefix}{name}"), value)).collect()
}

/// The selector without `opencl:`, and whether it comes with notes.
fn outcome(tool: Tool, variables: &Variables, machine: &Inventory, needs: &Needs) -> String {
    match tool.preference(variables, machine, needs) {
        Ok(preference) => {
            let noted = if preference.notes.is_empty() { "" } else { " (noted)" };
            preference.selector.to_string().replace("opencl:", "") + noted
        }
        Err(error) if error.kind() == ErrorKind::Input => MALFORMED.into(),
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn check(tool: Tool, machine: &Inventory, prefix: &str, table: &[(&str, &str)]) {
    for (settings, expected) in table {
        assert_eq!(outcome(tool, &variables(prefix, settings), machine, &Needs::default()), *expected, "{settings}");
    }
}

fn doubles() -> Needs {
    let mut needs = Needs::default();
    needs.f64 = true;
    needs
}

#[test]
fn boost_takes_the_first_match_or_its_default() {
    let machine = Inventory::from_iter([
        device("opencl:0.0", "Intel(R) OpenCL", "Intel", "Xeon", &["CPU"], true),
        device("opencl:1.0", "NVIDIA CUDA", "NVIDIA", "RTX 4090", &["GPU"], true),
    ]);
    let table = [
        ("", "1.0"),
        ("ENFORCE=1", "1.0"),
        ("DEVICE=", "0.0"),
        ("DEVICE=4090|PLATFORM=CUDA|VENDOR=NV|DEVICE_TYPE=G", "1.0"),
        ("DEVICE_TYPE=CP", "0.0"),
        ("DEVICE_TYPE=gpu|ENFORCE=1", "0.0 (noted)"),
        ("DEVICE_TYPE=PU|ENFORCE=1", MISS),
        ("VENDOR=nvidia", "1.0 (noted)"),
        ("VENDOR=nvidia|ENFORCE=true", "1.0 (noted)"),
        ("VENDOR=nvidia|ENFORCE=1x", MISS),
        ("DEVICE=Xeon|DEVICE_TYPE=GPU|ENFORCE=1", MISS),
    ];
    check(Tool::Boost, &machine, "BOOST_COMPUTE_DEFAULT_", &table);
}

#[test]
fn vexcl_takes_every_match_and_counts_before_it_indexes() {
    let table = [
        ("", "0.0; 1.0; 1.1; 2.0"),
        ("TYPE=gpu", "0.0; 1.0; 1.1; 2.0 (noted)"),
        ("TYPE=GPU,CPU", "2.0"),
        ("PLATFORM=CUDA|POSITION= +1", "1.1"),
        ("VENDOR=Intel|EXTENSION=fp64", "2.0"),
        ("DEVICE=GeForce", "1.0; 1.1"),
        ("DEVICE=geforce", MISS),
        ("MAX_DEVICES=2x", "0.0; 1.0"),
        ("MAX_DEVICES=1|POSITION=1", MISS),
        ("MAX_DEVICES=-1", MISS),
        ("POSITION=-1", MISS),
        ("POSITION=", MALFORMED),
        ("DEVICE=none|MAX_DEVICES=99999999999", MALFORMED),
    ];
    check(Tool::VexCl, &machine(), "OCL_", &table);

    let mut devices = workstation();
    devices[0].properties.insert("CL_DEVICE_AVAILABLE", false);
    check(Tool::VexCl, &devices.into_iter().collect(), "OCL_", &[("POSITION=0", "1.0")]);
}

#[test]
fn pyopencl_reads_indices_and_then_names() {
    let table: [(&[&str], &str); 11] = [
        (&["", ":"], "0.0"),
        (&["1", "1:", "0_1", "nvidia:geforce"], "1.0"),
        (&["1:1", " 1 : +1", "1:1,1"], "1.1"),
        (&["intel", "INTEL:0"], "2.0 (noted)"),
        (&["nvidia:1080"], "1.1 (noted)"),
        (&["1:4"], "1.0 (noted)"),
        (&["0:7"], "0.0 (noted)"),
        (&["1:0,1"], "1.0; 1.1"),
        (&["1:1,"], "1.1; 1.0"),
        (&["1:0:", "::"], MALFORMED),
        (&["0:1", "1:-1", "3", "-1", " nvidia", "0__1"], MISS),
    ];
    for (values, expected) in table {
        for value in values {
            check(Tool::PyOpenCl, &machine(), "PYOPENCL_", &[(&format!("CTX={value}"), expected)]);
        }
    }
    let table = [("TEST=intel", "0.0"), ("TEST=-2:-1;0|CTX=2", "1.1 (noted)"), ("TEST=0;7", MISS), ("TEST=", "0.0")];
    check(Tool::PyOpenCl, &machine(), "PYOPENCL_", &table);
}

#[test]
fn an_empty_platform_keeps_its_index() {
    let machine = behind_an_empty_platform();
    check(Tool::PyOpenCl, &machine, "PYOPENCL_", &[("", MISS), ("CTX=1", "1.0")]);
    check(Tool::SasModels, &machine, "", &[("SAS_OPENCL=1", "native (noted)"), ("PYOPENCL_CTX=1", "1.0")]);
    check(Tool::Boost, &machine, "", &[("", "1.0")]);
}

#[test]
fn sasmodels_chooses_its_engine() {
    let table = [
        ("", "1.1"),
        ("SAS_OPENCL=OpenCL|PYOPENCL_CTX=2", "2.0"),
        ("SAS_OPENCL=None", "native"),
        ("SAS_OPENCL=", "0.0"),
        ("SAS_OPENCL=1:0|PYOPENCL_CTX=2", "1.0"),
        ("SAS_OPENCL=amd", "1.1 (noted)"),
        ("SAS_OPENCL=cuda", "cuda:0"),
        ("SAS_OPENCL=cuda|CUDA_DEVICE=1", "cuda:1"),
        ("SAS_OPENCL=CUDA:1", "cuda:1"),
        ("SAS_OPENCL=cuda:2", MISS),
        ("SAS_OPENCL=cuda:", MALFORMED),
        ("PYOPENCL_CTX=9", "cuda:0 (noted)"),
        ("SAS_OPENCL=opencl|PYOPENCL_CTX=9", "native (noted)"),
    ];
    check(Tool::SasModels, &machine(), "", &table);
}

#[test]
fn sasmodels_puts_any_unusual_type_first() {
    for types in [&["ACCELERATOR"][..], &["DEFAULT", "CPU"]] {
        let last = device("opencl:3.0", "Other", "Other", "Other", types, false);
        let machine = workstation().into_iter().chain([last]).collect();
        check(Tool::SasModels, &machine, "", &[("", "3.0")]);
        assert_eq!(outcome(Tool::SasModels, &Variables::default(), &machine, &doubles()), "2.0 (noted)");
    }
    assert_eq!(outcome(Tool::SasModels, &variables("", "SAS_OPENCL=0"), &machine(), &doubles()), "native (noted)");
}

#[test]
fn aparapi_works_down_its_list() {
    let table = [
        ("", "1.0; 1.1; 0.0; 2.0; native"),
        ("com.aparapi.executionMode=cpu,gpu", "2.0; 1.0; native"),
        ("APARAPI_EXECUTION_MODE=ACC,GPU", "1.0; native (noted)"),
        ("APARAPI_EXECUTION_MODE=SEQ,GPU", "native"),
        ("APARAPI_EXECUTION_MODE=FPGA", MALFORMED),
        ("JAVA_TOOL_OPTIONS=-Dcom.aparapi.executionMode=GPU -Xmx1g -Dcom.aparapi.executionMode=CPU", "2.0; native"),
    ];
    check(Tool::Aparapi, &machine(), "", &table);

    let sized = |position, class, units| {
        let mut device = plain(position, "AMD", "device", class);
        device.compute_units = Some(units);
        device
    };
    let devices = [
        sized("opencl:0.0", Class::Gpu, 8),
        sized("opencl:0.1", Class::Gpu, 60),
        sized("opencl:0.2", Class::Accelerator, 1),
    ];
    check(Tool::Aparapi, &devices.into_iter().collect(), "", &[("", "0.2; 0.1; 0.0; native")]);
}

#[test]
fn wgpu_filters_by_api_and_then_by_name_or_power() {
    let table = [
        ("", "wgpu:0"),
        ("POWER_PREF=HIGH", "wgpu:2"),
        ("POWER_PREF=low", "wgpu:1"),
        ("POWER_PREF=max", "wgpu:0 (noted)"),
        ("BACKEND=VK|POWER_PREF=high", "wgpu:1"),
        ("BACKEND=glide, d3d12", "wgpu:2 (noted)"),
        ("BACKEND=metal", MISS),
        ("ADAPTER_NAME=uhd|POWER_PREF=high", "wgpu:1"),
        ("ADAPTER_NAME=4090|BACKEND=vulkan", MISS),
    ];
    check(Tool::Wgpu, &machine(), "WGPU_", &table);
}

#[test]
fn a_tool_that_has_no_fallback_fails_on_a_device_that_is_unfit() {
    let mut request = Request::default();
    request.needs = doubles();
    request.preference = Tool::Boost.preference(&Variables::default(), &machine(), &request.needs).unwrap();
    assert_eq!(request.preference.origin, Origin::DefaultOf("boost".into()));
    assert!(select(&machine(), &request).device().unwrap_err().to_string().contains("lacks f64"));
}

#[test]
fn a_miss_names_its_variable_harmlessly_and_lists_the_devices() {
    let mut request = Request::default();
    let variables = variables("", "OCL_DEVICE=\x1b[2J");
    request.preference = Tool::VexCl.preference(&variables, &machine(), &request.needs).unwrap();
    assert_eq!(request.preference.origin, Origin::Variable("OCL_DEVICE".into()));
    let report = select(&machine(), &request).to_string();
    assert!(report.contains("GTX 1080") && report.contains("leaves VexCL") && !report.contains('\x1b'), "{report}");
}

#[test]
fn only_its_own_variables_set_a_tool_or_turn_it_off() {
    let variables = variables("", "SAS_OPENCL=NONE|JAVA_TOOL_OPTIONS=-Xmx1g");
    for &tool in Tool::ALL {
        assert_eq!(
            (tool.is_set(&variables), tool.is_off(&variables)),
            (tool == Tool::SasModels, tool == Tool::SasModels)
        );
    }
    assert!(Tool::Aparapi.is_off(&Variables::from_iter([("APARAPI_EXECUTION_MODE", "jtp")])));
}
