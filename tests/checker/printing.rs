//! `debugPrintf` and `assert`.

use crate::run_on;
use devpick::{Kernel, Mock};

fn printed(mock: Mock, body: &str) -> Vec<String> {
    run_on(mock.clone(), body).unwrap();
    mock.printed()
}

#[test]
fn lines_come_by_invocation_whatever_the_seed() {
    let body = r#"if lane < 2 { debugPrintf("%u starts", id.x); } workgroupBarrier();
        if lane == 0 { debugPrintf("%u ends\n", id.x); }"#;
    let expected = ["0 starts", "0 ends", "1 starts", "64 starts", "64 ends", "65 starts"];
    assert_eq!(printed(Mock::new(), body), expected);
    (0..8).for_each(|seed| assert_eq!(printed(Mock::new().seed(seed), body), expected));
}

#[test]
fn numbers_are_formatted_as_in_c() {
    let body = r#"if id.x == 1 {
        debugPrintf("%d%% %4i %u %08x %X %o", -5, i32(id.x), ~id.x, 255u, 255u, 8u);
        debugPrintf("%f %.2e %g %ld %lu", 0.5f, 1234.5f, f32(id.x) * 1e-5, -1li, 1lu << 40);
        debugPrintf("a \"string\" // with /* no ( comment\tin \\n it");
    }"#;
    let expected = [
        "-5%    1 4294967294 000000ff FF 10",
        "0.500000 1.23e+03 1e-05 -1 1099511627776",
        "a \"string\" // with /* no ( comment\tin \\n it",
    ];
    assert_eq!(printed(Mock::new(), body), expected);
}

#[test]
fn output_is_harmless_and_bounded() {
    assert_eq!(printed(Mock::new(), "if id.x == 0 { debugPrintf(\"\x1b[2J\"); }"), ["\u{fffd}[2J"]);
    let lines = printed(Mock::new(), r#"debugPrintf("%999999999u", lane);"#);
    assert_eq!(lines, ["(lines left out at the limit of 16 MiB for one launch: 128)"]);
}

#[test]
fn a_string_hides_nothing_from_the_limits() {
    let nested = format!("{}1{}", "(".repeat(200), ")".repeat(200));
    let source = format!(r#"enable wgpu_debug_printf; fn f() {{ debugPrintf("/*"); _ = {nested}; }}"#);
    assert!(Kernel::wgsl(&source).unwrap_err().to_string().contains("nest deeper than the limit"));
}
