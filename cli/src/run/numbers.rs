//! A variable's contents, typed on the command line.

use devpick::{DataType, Parameter, Result, Scalar};

/// The bytes of numbers between commas, in the type that `parameter` holds.
pub fn encode(list: &str, parameter: &Parameter) -> Result<Vec<u8>> {
    // Whether the list includes the padding would be a guess, which could shift every later number.
    if parameter.layout.padded {
        return Err(parameter.error("has padding: fill it with --in"));
    }
    let mut bytes = Vec::new();
    for number in list.split(',').map(str::trim) {
        let encoded = match parameter.layout.scalar {
            Some(Scalar::F32) => number.parse().ok().filter(|x: &f32| x.is_finite()).map(|x| x.to_le_bytes().to_vec()),
            Some(Scalar::F64) => number.parse().ok().filter(|x: &f64| x.is_finite()).map(|x| x.to_le_bytes().to_vec()),
            Some(Scalar::I32) => number.parse().ok().map(|x: i32| x.to_le_bytes().to_vec()),
            Some(Scalar::U32) => number.parse().ok().map(|x: u32| x.to_le_bytes().to_vec()),
            Some(Scalar::I64) => number.parse().ok().map(|x: i64| x.to_le_bytes().to_vec()),
            Some(Scalar::U64) => number.parse().ok().map(|x: u64| x.to_le_bytes().to_vec()),
            None if let Some(encoded) = small_integer(number, parameter.ty.as_ref()) => encoded,
            _ => return Err(parameter.error("holds f16 or numbers of several types: fill it with --in")),
        };
        bytes.extend(encoded.ok_or_else(|| parameter.error(format_args!("cannot hold `{number}`")))?);
    }
    Ok(bytes)
}

/// `None` unless the type is made of C's `char` or `short`, and `Some(None)` if that cannot hold the number.
fn small_integer(number: &str, ty: Option<&DataType>) -> Option<Option<Vec<u8>>> {
    match *ty? {
        DataType::Array { ref element, .. } => small_integer(number, Some(element)),
        DataType::SmallInteger { bytes, is_signed } => {
            let count = 1i32 << (8 * bytes);
            let range = if is_signed { -count / 2..count / 2 } else { 0..count };
            Some(number.parse().ok().filter(|x| range.contains(x)).map(|x| x.to_le_bytes()[..bytes as usize].to_vec()))
        }
        _ => None,
    }
}
