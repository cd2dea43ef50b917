//! One source in `f32` and in `f64`. The conformance suite has the functions themselves.

use devpick::{ErrorKind, Grid, Kernel, KernelBuilder, Mock, Picker, Real, Result, Scalar};
use std::f64::consts::{E, PI, SQRT_2};

/// A kernel whose body stores in `out`, and may read `x`, which is 2.
fn builder(items: &str, body: &str) -> KernelBuilder {
    Kernel::builder(&format!(
        "alias real = f32; {items}
        @group(0) @binding(0) var<storage, read_write> out: real;
        @compute @workgroup_size(1) fn main() {{ let x = out; let i = u32(x); {body}; }}"
    ))
}

fn run<R: Real>(builder: KernelBuilder) -> Result<f64> {
    let context = Picker::new(Mock::new()).settings(Default::default()).open()?;
    let (kernel, mut out) = (builder.alias("real", R::SCALAR).build()?, context.upload(&[R::from_f64(2.0)])?);
    assert_eq!(kernel.needs().f64, R::SCALAR == Scalar::F64);
    context.compile(&kernel)?.launch(Grid::groups(1), &mut out)?;
    Ok(out.to_vec()?[0].into())
}

/// Each has items, a body, and its result to the last digits of an `f64`, which `f32` must come near.
#[track_caller]
fn assert_right_in_both(cases: &[(&str, &str, f64)]) {
    let mut complaints = Vec::new();
    for &(items, body, expected) in cases {
        for (found, tolerance) in [(run::<f32>(builder(items, body)), 1e-5), (run::<f64>(builder(items, body)), 1e-15)]
        {
            if !found.as_ref().is_ok_and(|found| (found / expected - 1.0).abs() <= tolerance) {
                complaints.push(format!("{items} {body}: {found:?} is not within {tolerance:e} of {expected}"));
            }
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn literals_keep_their_digits_wherever_they_stand() {
    assert_right_in_both(&[
        ("", "out = 0.1", 0.1),
        ("", "let a = 0.1; out = a * x", 0.2),
        ("", "var sum = 0.0; for (var k = 0; k < 3; k++) { sum += 0.1; } out = sum", 0.1 + 0.1 + 0.1),
        ("", "var v = vec3(0.1); v.y *= x; out = v.y", 0.2),
        ("", "let m = mat2x2(0.1, 0, 0, 0.3); out = (m * vec2(x)).y", 0.6),
        ("", "var a = array(0.1, 0.2, 0.3); out = a[i]", 0.3),
        ("const T = array(0.1, 0.2, 0.3);", "out = T[i]", 0.3),
        ("const T = array(vec2(0.1), vec2(0.2), vec2(0.3, 0.7));", "out = T[i].y", 0.7),
        ("", "out = select(0.1, 0.3, x > 1)", 0.3),
        ("", "let t = 0.5; out = mix(0.1, 0.3, t)", 0.2),
        ("", "out = mix(0.1, 0.3, x / 4) + clamp(x, 0, 0.1)", 0.3),
        ("var<private> p = 0.1;", "p *= 3; out = p", 0.3),
        ("override O = 0.1;", "out = O * 3", 0.3),
        ("struct S { a: real, v: vec2<real> }", "let s = S(0.1, vec2(0.2, 1)); out = s.a + s.v.x", 0.3),
        ("fn f(a: real) -> real { var b = 0.1; b += a; return b; }", "let c = 0.2; out = f(c)", 0.3),
        ("fn f(p: ptr<function, real>) { *p += 0.2; }", "var c = 0.1; f(&c); out = c", 0.3),
        ("", "let a = 0.1; let b = a * a; out = real(b)", 0.01),
        ("", "out = subgroupAdd(0.1)", 0.1),
        ("", "out = 0x1.999999999999ap-4", 0.1),
    ]);
}

#[test]
fn functions_keep_their_names() {
    assert_right_in_both(&[
        ("", "out = exp(x / 2)", E),
        ("", "let one = 1.0; out = 4 * atan(one)", PI),
        ("", "out = atan2(0.0, -x)", PI),
        ("", "out = pow(2, 1 / x)", SQRT_2),
        ("", "out = pow(vec3(x), vec3(0.5)).z", SQRT_2),
        ("", "out = cos(vec4(x, x, 1, 1).zw).x", 1f64.cos()),
        ("", "out = sin(modf(x + 0.5).fract) + frexp(x).fract", 0.5f64.sin() + 0.5),
        ("", "out = log(length(vec2(x))) / log2(real(i))", 8f64.sqrt().ln()),
        ("fn f() -> vec2<real> { return vec2(0.5); }", "out = tan(f()[1])", 0.5f64.tan()),
        ("struct S { m: array<mat2x2<real>, 2> }", "var s: S; let p = &s.m[1]; out = acos((*p)[0].y)", PI / 2.0),
        ("fn sin(a: real) -> real { return a + 0.1; }", "out = sin(x) * cos(x - 2)", 2.1),
        ("", "let exp_f64 = x; let exp_vec2 = x; out = exp(vec2(exp_f64 / exp_vec2)).x", E),
        ("", "out = quantizeToF16(x) + real(unpack2x16float(pack2x16float(vec2(x))).y)", 4.0),
    ]);
}

#[test]
fn constants_are_computed_in_the_precision() {
    assert_right_in_both(&[
        ("const A: real = 0.1; const B = 3 * A;", "out = B", 0.3),
        ("const TWO: real = 2; const R = sqrt(TWO);", "out = R", SQRT_2),
        ("const P = acos(real(-1));", "out = P", PI),
        ("const P = 4 * atan(1.0);", "out = P", PI),
        ("const V = normalize(vec2<real>(1, 1));", "out = V.y * x", SQRT_2),
        ("const M = mat2x2<real>(0.1, 0, 0, 0.3); const V = M * vec2(1, 2);", "out = V.y", 0.6),
        ("const A: real = 2.5; const N = u32(A * 2); var<private> a: array<real, N>;", "a[4] = 0.1; out = a[4]", 0.1),
        ("const A: real = 0.1; const_assert A < 1;", "const B = -A; out = abs(B)", 0.1),
        ("override O: real = 0.1; override P = O * O;", "let q = O * 2; out = P + sqrt(q * q)", 0.21),
        ("const A: real = 0.1; const B = select(A, 4 * A, A < 1);", "out = B", 0.4),
        ("struct S { a: real } const C = S(0.1);", "out = C.a * 3", 0.3),
        ("", "out = real(1) / 3 + real(i) / real(3)", 1.0),
    ]);
}

#[test]
fn an_alias_is_the_same_type_as_what_it_names() {
    let row = "alias Row = array<real, 1 << 1>;";
    assert_right_in_both(&[
        ("const A: array<real, 3> = array(1.0, 2.0, 0.1);", "out = A[i]", 0.1),
        ("var<private> a: array<real, 2> = array(1.0, 0.1);", "out = a[1]", 0.1),
        ("", "var a: array<real, 3> = array(1.0, 0.1, x); out = a[1] * a[i]", 0.2),
        ("", "var a: array<real, 3>; a = array(1.0, 2.0, 0.1); out = a[i]", 0.1),
        ("fn f() -> array<real, 2> { return array(1.0, 0.1); }", "out = f()[1]", 0.1),
        ("const A = array(1.0, 0.1); fn f(a: array<real, 2>) -> real { return a[1]; }", "out = f(A)", 0.1),
        ("fn f(a: ptr<function, array<real, 2>>) { a[0] = a[1]; }", "var a = array(1.0, 0.1); f(&a); out = a[0]", 0.1),
        ("alias V = vec3<real>;", "var a: array<V, 2> = array<vec3<real>, 2>(); out = a[1].z + 0.1", 0.1),
        (row, "let a: array<array<real, 2>, 2> = array(Row(1, 2), array(x, 0.1)); out = a[1][1]", 0.1),
        ("alias Index = u32;", "let a: array<Index, 2> = array(1u, i); out = real(a[1])", 2.0),
    ]);
    let module = "alias real = f32; fn first(a: ptr<workgroup, array<real, 2>>) -> real { return a[0]; }";
    let kernel = builder("var<workgroup> a: array<real, 2>;", "a[0] = 0.1; out = package::m::first(&a)");
    assert_eq!(run::<f64>(kernel.module("m", module)), Ok(0.1));
}

#[test]
fn an_alias_means_what_it_did_where_it_was_declared() {
    let chain: String = (0..20).map(|n| format!("alias A{} = array<A{n}, 1>;", n + 1)).collect();
    assert_right_in_both(&[
        ("const N = 3; alias A = array<real, N>;", "const N = 1; let a = A(1, 2, 0.1); out = a[i]", 0.1),
        ("", "let f32 = 1; let f64 = 2; out = real(f32 + f64)", 3.0),
        ("const T: real = 9; alias A = array<real, u32(sqrt(T))>;", "let a = A(1, 2, 0.1); out = a[i]", 0.1),
        (
            "override N = 2; alias A = array<real, N * 2>; var<workgroup> a: A; fn f(p: ptr<workgroup, A>) { p[3] = 0.1; }",
            "f(&a); out = a[3]",
            0.1,
        ),
        (&format!("alias A0 = real; {chain}"), "var a: A20; let b: A19 = a[0]; out = 0.1", 0.1),
    ]);
}

#[test]
fn what_says_f32_stays_f32() {
    assert_right_in_both(&[
        ("", "var a = 0.1; a *= f32(x); out = real(a)", f64::from(0.2f32)),
        ("", "let a = 0.1; out = real(bitcast<u32>(a) & 0xff)", f64::from(0.1f32.to_bits() & 0xff)),
        ("", "out = real(0.1f)", f64::from(0.1f32)),
    ]);
}

#[test]
fn computing_a_constant_hides_no_mismatch() {
    for wrong in ["A * 2u", "max(A, 1i)", "vec2<real>(A, 1u).x", "real(0.5 * 2u)", "A + true"] {
        let kernel = || builder("const A: real = 0.1;", &format!("out = {wrong}"));
        let found = [run::<f32>(kernel()), run::<f64>(kernel())].map(|it| it.map_err(|error| error.kind()));
        assert_eq!(found, [Err(ErrorKind::Kernel), Err(ErrorKind::Kernel)], "{wrong}");
    }
    let mixed = || builder("const A: real = 0.1;", "out = real(A * 3f)");
    assert!(run::<f32>(mixed()).is_ok() && run::<f64>(mixed()).is_err());
}

#[test]
fn an_override_is_set_at_full_precision() {
    let kernel = || builder("@id(3) override O: real = 1; override P = O / 3;", "out = P");
    assert_eq!(
        [run::<f64>(kernel().set("O", 0.1)), run::<f64>(kernel().set("3", 0.1))],
        [Ok(0.1 / 3.0), Ok(0.1 / 3.0)]
    );
}

#[test]
fn an_alias_is_replaced_in_every_module_and_by_any_number() {
    let module = "alias real = f32; fn tenth(x: real) -> real { return 0.1 * x; }";
    assert_eq!(run::<f64>(builder("", "out = package::m::tenth(x)").module("m", module)), Ok(0.2));
    let element =
        |scalar| builder("", "out *= 2").alias("real", scalar).build().unwrap().signature().parameters[0].layout.scalar;
    for scalar in [Scalar::F16, Scalar::U32, Scalar::I64] {
        assert_eq!(element(scalar), Some(scalar));
    }
}

#[test]
fn errors_quote_what_was_written() {
    let error = |body| run::<f64>(builder("", body)).unwrap_err().to_string();
    assert!(error("var a = 0.1; out = sin(a) + typo").contains("var a = 0.1; out = sin(a) + typo;"));
    assert!(error("out = sin(x, x)").contains("wgsl:3:") && !error("out = sin(x, x)").contains("devpick"));
    for twice in ["const A = 1; const A = 2;", "struct A { @align(16) a: u32 } struct A { @align(16) a: u32 }"] {
        assert!(run::<f64>(builder(twice, "")).unwrap_err().to_string().contains("redefinition of `A`"));
    }
    assert!(error("out = x + f32(i)").contains("this operator cannot take `f64` and `f32`"));
    let unknown = builder("", "").alias("Real", Scalar::F64).build().unwrap_err();
    assert_eq!(unknown.to_string(), "the source has no `alias Real` to replace; it has real");
}
