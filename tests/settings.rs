//! Config files, variables and the program's own wishes, on a scripted machine.

use devpick::compat::Tool;
use devpick::settings::{Config, Scope, Settings};
use devpick::{Backend, Class, Decision, Descriptor, Inventory, Kernel, Mock, Picker, Platform, Selector};
use devpick_core::config::set_device;

fn machine() -> Mock {
    let device = |position: &str, name, class, f64| {
        let mut device = Descriptor::new(position.parse().unwrap(), name, class);
        device.f64 = Some(f64);
        device
    };
    Mock::replay(Inventory::from_iter([
        device("opencl:0.0", "Iris Xe", Class::Integrated, false),
        device("opencl:1.0", "Arc A770", Class::Discrete, false),
        device("opencl:1.1", "Arc B580", Class::Discrete, false),
        device("opencl:2.0", "Core i7", Class::Cpu, true),
        device("native:0", "Host", Class::Cpu, true),
    ]))
}

fn kernel(name: &str) -> Kernel {
    Kernel::builder("@compute @workgroup_size(1) fn main() {}").name(name).build().unwrap()
}

fn picker(user: &str, system: &str, variables: &[(&str, &str)]) -> Picker<Mock> {
    let mut settings = Settings::default();
    settings.user = Config::parse(user, "user.toml").unwrap();
    settings.system = Config::parse(system, "system.toml").unwrap();
    settings.variables = variables.iter().copied().collect();
    Picker::new(machine()).settings(settings).application("my-app").kernel(&kernel("fit"))
}

fn selector(text: &str) -> Selector {
    text.parse().unwrap()
}

fn chosen(picker: Picker<Mock>) -> String {
    picker.decide().unwrap().chosen.map_or("none".into(), |device| device.name)
}

fn decide(text: &str) -> Decision {
    picker("", "", &[]).device(text).decide().unwrap()
}

#[test]
fn each_source_beats_all_that_follow_it() {
    let variables = [("MY_APP_DEVICE", "gpu"), ("DEVPICK_DEVICE", "gpu"), ("PYOPENCL_CTX", "1")];
    let sections = ["[app.my-app.kernel.fit]", "[kernel.fit]", "[app.my-app]", ""];
    let rule = |first: usize| {
        let user: String = sections
            .iter()
            .skip(first.saturating_sub(4))
            .rev()
            .map(|heading| format!("{heading}\ndevice = 'gpu'\n"))
            .collect();
        let system = if first <= 8 { "[kernel.fit]\ndevice = 'gpu'" } else { "" };
        let picker = picker(&user, system, &variables[first.saturating_sub(1).min(3)..])
            .compat(Tool::PyOpenCl)
            .default_device("gpu");
        picker.device((first == 0).then(|| selector("gpu"))).decide().unwrap().preference.origin.to_string()
    };
    let expected = [
        "the program",
        "MY_APP_DEVICE",
        "DEVPICK_DEVICE",
        "PYOPENCL_CTX",
        "user.toml:8",
        "user.toml:6",
        "user.toml:4",
        "user.toml:2",
        "system.toml:2",
        "the default of my-app",
    ];
    assert_eq!((0..expected.len()).map(rule).collect::<Vec<_>>(), expected);
}

#[test]
fn sections_for_others_do_not_apply() {
    assert_eq!(chosen(picker("[app.other]\ndevice = 'cpu'\n[kernel.other]\ndeny = 'gpu'", "", &[])), "Arc A770");
}

#[test]
fn a_denial_yields_only_to_a_stronger_setting_that_names_the_device() {
    assert_eq!(chosen(picker("deny = ['a770']", "deny = 'b580'", &[])), "Iris Xe");
    assert_eq!(chosen(picker("", "deny = 'gpu'", &[("DEVPICK_DEVICE", "gpu")])), "none");
    assert_eq!(chosen(picker("device = 'b580'", "deny = 'gpu'", &[])), "Arc B580");
    assert_eq!(chosen(picker("deny = 'b580'", "device = 'b580; cpu'", &[])), "Host");
    assert_eq!(chosen(picker("deny = ''", "", &[])), "Arc A770");
}

#[test]
fn cautious_mode_trusts_the_list_and_the_user_but_not_the_applications_default() {
    let cautious = |user, variables| picker(user, "cautious = true", variables);
    assert_eq!(chosen(cautious("", &[])), "Host");
    assert_eq!(chosen(cautious("", &[]).default_device("gpu; auto")), "Host");
    assert_eq!(
        chosen(cautious("", &[]).defaults(Config::parse("known_good = ['iris']", "built in").unwrap())),
        "Iris Xe"
    );
    assert_eq!(chosen(cautious("", &[("DEVPICK_DEVICE", "gpu")])), "Arc A770");
    assert_eq!(chosen(cautious("cautious = false", &[])), "Arc A770");
}

#[test]
fn the_best_device_takes_the_first_variant_that_it_can_run() {
    let double = Kernel::builder("@compute @workgroup_size(1) fn main() {}").need("f64").build().unwrap();
    let variant = |user| picker(user, "", &[]).variants([&double, &kernel("single")]).decide().unwrap().variant;
    assert_eq!((variant(""), variant("device = 'cpu'")), (Some(1), Some(0)));
}

#[test]
fn a_device_must_run_one_variant_of_each_kernel() {
    let needing = |need| Kernel::builder("@compute @workgroup_size(1) fn main() {}").need(need).build().unwrap();
    let (double, on_a_cpu, on_a_gpu, any) = (needing("f64"), needing("!gpu"), needing("gpu"), kernel("any"));
    let decide = |picker: Picker<_>| {
        let decision = picker.decide().unwrap();
        (decision.device().unwrap().name.clone(), decision.variant, decision.variants)
    };
    let both = picker("", "", &[]).variants([&double, &on_a_cpu]).variants([&on_a_gpu, &any]);
    assert_eq!(decide(both), ("Host".into(), Some(0), vec![0, 1]));
    let sets = picker("", "", &[]).variant_sets([[&any, &double], [&any, &any]]).variants([&on_a_gpu]);
    assert_eq!(decide(sets), ("Arc A770".into(), Some(1), vec![1, 0]));
}

#[test]
fn no_setting_puts_a_cpu_only_kernel_on_a_gpu() {
    let careful = Kernel::builder("@compute @workgroup_size(1) fn main() {}").need("!gpu").build().unwrap();
    assert_eq!(chosen(picker("", "", &[]).kernel(&careful)), "Host");
    assert_eq!(chosen(picker("device = 'gpu'", "", &[]).kernel(&careful)), "none");
}

#[test]
fn choices_show_every_device_even_with_the_gpu_off() {
    let choices = picker("device = 'native'", "", &[]).need("f64").choices().unwrap();
    let rows: Vec<_> = choices.iter().map(|choice| (choice.is_current, choice.obstacle.is_some())).collect();
    assert_eq!(rows, [(false, false), (false, true), (false, true), (false, true), (false, false), (true, false)]);
    assert_eq!(choices[5].selector, Backend::Native.into());
    assert_eq!(machine().inventory().devices().filter(|device| choices[2].selector.matches(device)).count(), 1);
}

#[test]
fn notes_explain_slips_ambiguity_and_lost_pins() {
    for (text, note) in [
        ("dicsrete", "did you mean `discrete`?"),
        ("a707", "did you mean `A770`?"),
        ("vender=intel", "did you mean `vendor=intel`?"),
        ("arc", "took Arc A770, not Arc B580"),
        ("id=opencl/rtx-4090; auto", "`id=opencl/rtx-4090` is gone"),
    ] {
        assert!(decide(text).notes.concat().contains(note), "{text}: {}", decide(text));
    }
    assert_eq!(decide("Arc A770").notes, [""; 0]);
}

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let clean = "cautious = true\nknown_good = ['iris']\n[app.my-app]\ndeny = 'a770'\n";
    let messy =
        "\u{feff}  Cautious\u{a0}= TRUE # yes\r\nKNOWN-GOOD = ['iris']  \r\n[ App.\"My-App \" ]\r\n\tDeny = ' a770 '";
    assert_eq!(Config::parse(messy, "x").unwrap(), Config::parse(clean, "x").unwrap());
}

#[test]
fn mistakes_are_errors_with_their_line() {
    for (text, complaint) in [
        ("\ndevcie = 'gpu'", "x:2: unknown key `devcie`; did you mean `device`?"),
        ("[app.a]\n\ndevice = gpu", "x:3: "),
        ("deny = [\n'gpu',\n'memory>=lots']", "x:3: selector"),
        ("[app]\ndevice = 'gpu'", "x:2: settings for one app"),
        ("device = 'gpu'\nDevice = 'cpu'", "x:2: `Device` is set twice"),
        ("cautious = 1", "x:1: `cautious` takes true or false"),
        ("format = '1'", "x:1: `format` takes a whole number"),
        ("format = 2", "x:1: this release reads format 1"),
    ] {
        let error = Config::parse(text, "x").unwrap_err().to_string();
        assert!(error.starts_with(complaint), "{error}");
        assert!(set_device(text, "x", &Scope::default(), &selector("gpu")).is_err());
    }
}

#[test]
fn saving_changes_one_setting_and_auto_undoes_it() {
    let edit = |text: &str, scope: &Scope, to| set_device(text, "x", scope, &selector(to)).unwrap();
    let (general, app) = (Scope::default(), Scope::new(Some("a.b \"c\""), Some("Fit")));
    assert_eq!(edit("# why\nDevice = 'gpu' # so\n", &general, "cpu"), "# why\nDevice = \"cpu\" # so\n");
    assert_eq!(edit("# why\nDevice = 'gpu' # so\ndeny = 'x'\n", &general, "auto"), "# why\n# so\ndeny = 'x'\n");
    for original in [
        "",
        "# mine\ndeny = 'x' # broken\n\n[App.other] # kept\ndevice = 'cpu'\n",
        "app = { other = { device = 'cpu' } }\n",
    ] {
        for scope in [&general, &app] {
            let saved = edit(original, scope, "name=\"a, b\"; cpu");
            assert_ne!(Config::parse(&saved, "x").unwrap(), Config::parse(original, "x").unwrap());
            assert!(original.starts_with("app") || edit(&saved, scope, "auto") == original, "{saved}");
            assert!(!edit(&saved, scope, "auto").contains("a, b"));
        }
    }
}
