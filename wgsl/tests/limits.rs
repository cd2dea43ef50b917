//! Short sources that would take without end to expand.

use devpick_core::kernel::Source;

fn check(module: &str, body: &str) -> Result<(), String> {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>; {module}
         @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    );
    devpick_wgsl::check(Source::new(text)).map(drop).map_err(|error| error.to_string())
}

/// `line` so many times, with `NEW` and `OLD` as the names `a1` and `a0`, then `a2` and `a1`, and so on.
fn chain(line: &str, length: usize) -> Vec<String> {
    (1..=length).map(|n| line.replace("NEW", &format!("a{n}")).replace("OLD", &format!("a{}", n - 1))).collect()
}

#[test]
fn growth_is_refused_with_its_limit() {
    let doubling = chain("const NEW = array(OLD, OLD);", 27);
    let backwards: String = doubling.iter().rev().cloned().collect();
    let lets = chain("let NEW = array(OLD, OLD);", 27).concat();
    let (start, zero) = ("const a0 = 1.;", "alias a0 = array<u32, 99>;");
    let table = format!("const t = array({});", "1.,".repeat(2000));
    // Each call shifts another choice of variable into its pointers.
    let list = |item: &str, count| chain(item, count).join(", ");
    let (parameters, rest) = (list("OLD_: ptr<workgroup, u32>", 20), list("NEW_", 19));
    let pointers = chain(&format!("fn NEW({parameters}) {{ OLD({rest}, &x); OLD({rest}, &y); }}"), 30).concat()
        + &format!("var<workgroup> x: u32; var<workgroup> y: u32; fn a0({parameters}) {{}}");
    for (module, body, cause) in [
        (doubling.concat() + start, String::new(), "counted at each use"),
        (doubling.concat() + start + "alias d = f64;", String::new(), "counted at each use"),
        ("override o = 1lf; const a0 = 1.;".into(), lets.clone(), "than the limit"),
        (backwards + start, String::new(), "counted at each use"),
        (start.into(), doubling.concat(), "counted at each use"),
        (chain("const NEW = array(array(OLD[0], OLD[0]));", 27).concat(), String::new(), "counted at each use"),
        (table, "_ = t[5];".repeat(3000), "counted at each use"),
        ("var<private> a0: u32;".into(), lets, "than the limit"),
        (chain("struct NEW { a: OLD, b: OLD }", 40).concat() + zero, "_ = a40();".into(), "counted at each use"),
        (chain("struct NEW { a: OLD, b: OLD }", 15).concat() + zero, String::new(), "more parts"),
        (chain("alias NEW = array<OLD, 1>;", 30).concat() + zero, String::new(), "more parts"),
        (chain("struct NEW { a: OLD }", 40).concat() + zero, String::new(), "nests deeper"),
        (zero.into(), format!("let a = array<a0, 999>(); let b = array({});", "a,".repeat(9)), "constructs more"),
        (pointers, format!("a30({});", list("&x", 20)), "copied for each pointer"),
        (chain("fn NEW() {}", 5000).concat(), String::new(), "more declarations"),
        (String::new(), format!("let {} = 1;", "n".repeat(256)), "longer than"),
    ] {
        let error = check(&module, &body).unwrap_err();
        assert!(error.contains(cause) && error.len() < 5000, "{cause}: {error:.300}");
    }
}

#[test]
fn large_but_ordinary_sources_are_accepted() {
    let table = format!("const t = array({});", "7u,".repeat(256));
    let shuffled = format!("const s = array({});", "t[3] + 1u,".repeat(256));
    check(&(table + &shuffled), &"out[i] += s[i];".repeat(100)).unwrap();
    check(&(chain("const NEW = OLD * OLD;", 200).concat() + "const a0 = 1u;"), "out[0] = a200;").unwrap();
    let turns = chain("const NEW = vec2(OLD.y, OLD.x);", 50).concat() + "const a0 = vec2(1u, 2u);";
    check(&turns, "out[0] = a50.x;").unwrap();
    let grid = "@group(0) @binding(1) var<storage> grid: array<array<array<mat4x4f, 128>, 128>, 128>;";
    check(grid, "out[0] = u32(grid[i][i][i][0].x);").unwrap();
}
