//! NumPy's `.npy` format, versions 1 to 3. What is read becomes little-endian and row-major, as kernels expect.
//!
//! `npyz` cannot stand in: it refuses the headers that Python 2 wrote, and field names in Latin-1.

use super::literal::Literal;
use devpick::{Error, ErrorKind, Layout, Result, Scalar};
use devpick_core::fail;
use std::fmt;

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 20;
const MAX_DIMENSIONS: usize = 64;

/// An array's type and shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The dtype as a Python literal.
    descr: String,
    /// The type of each field; a plain array has one.
    fields: Vec<Dtype>,
    shape: Vec<usize>,
}

/// A plain dtype without its byte order: `f4` is kind `f` and size 4.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Dtype {
    kind: char,
    size: usize,
}

impl Dtype {
    const BYTE: Self = Self { kind: 'u', size: 1 };

    fn of(scalar: Scalar) -> Self {
        // WGSL and NumPy use the same letters.
        Self { kind: scalar.as_str().chars().next().unwrap_or('V'), size: scalar.size() }
    }

    /// Also tells whether it is big-endian.
    fn parse(text: &str) -> Result<(Self, bool)> {
        let mut chars = text.trim_start_matches(['<', '>', '=', '|']).chars();
        match (chars.next(), chars.as_str().parse()) {
            (Some(kind @ ('f' | 'i' | 'u' | 'c' | 'b' | 'V')), Ok(size @ 1..)) => {
                Ok((Self { kind, size }, text.starts_with('>')))
            }
            _ => fail!(Input, "the dtype `{text}` does not hold numbers"),
        }
    }

    /// A complex number is two floats.
    fn component(self) -> Self {
        if self.kind == 'c' { Self { kind: 'f', size: self.size.div_ceil(2) } } else { self }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size.saturating_mul(8);
        match self.kind {
            'f' => write!(f, "float{bits}"),
            'i' => write!(f, "int{bits}"),
            'u' => write!(f, "uint{bits}"),
            'c' => write!(f, "complex{bits}"),
            'b' => write!(f, "bool"),
            _ => write!(f, "void{bits}"),
        }
    }
}

impl Header {
    /// One dimension of `scalar`, or of bytes where that is unknown.
    pub fn flat(scalar: Option<Scalar>, bytes: usize) -> Self {
        let dtype = scalar.filter(|scalar| bytes.is_multiple_of(scalar.size())).map_or(Dtype::BYTE, Dtype::of);
        Self::plain(dtype, vec![bytes / dtype.size])
    }

    fn plain(dtype: Dtype, shape: Vec<usize>) -> Self {
        let order = if dtype.size == 1 || dtype.kind == 'V' { '|' } else { '<' };
        Self { descr: format!("'{order}{}{}'", dtype.kind, dtype.size), fields: vec![dtype], shape }
    }

    /// Why a parameter of this layout would misread the array.
    pub fn mismatch(&self, layout: &Layout) -> Option<String> {
        let wanted = Dtype::of(layout.scalar?);
        if let Some(given) = self.fields.iter().find(|field| field.kind != 'V' && field.component() != wanted) {
            return Some(format!("holds {wanted}, and its file holds {given}: convert it with `.astype('{wanted}')`"));
        }
        let row_bytes = 3 * wanted.size as u64;
        let has_rows_of_three = self.fields == [wanted] && matches!(self.shape[..], [_, .., 3]);
        let is_array = layout.fixed_size == 0 || layout.runtime_stride.is_none();
        (layout.padded && is_array && has_rows_of_three && layout.element_size != row_bytes)
            .then(|| "is padded, as WGSL pads a vec3, and its file has rows of 3: add a fourth column".into())
    }
}

fn malformed() -> Error {
    Error::new(ErrorKind::Input, "the .npy header is malformed or cut short")
}

/// Splits a file into its header and its data.
pub fn decode(mut file: Vec<u8>) -> Result<(Header, Vec<u8>)> {
    let (text, data_start) = header_text(&file)?;
    let dictionary = Literal::parse(&text).ok_or_else(malformed)?;
    let entry = |key| dictionary.get(key).ok_or_else(malformed);
    let shape = entry("shape")?.counts().filter(|shape| shape.len() <= MAX_DIMENSIONS).ok_or_else(malformed)?;
    let column_major = match entry("fortran_order")? {
        Literal::Word(word @ ("True" | "False")) => *word == "True",
        _ => return Err(malformed()),
    };
    let (header, item_size, swapped_size) = match entry("descr")? {
        Literal::Text(text) => {
            let (dtype, big_endian) = Dtype::parse(text)?;
            (Header::plain(dtype, shape), dtype.size, big_endian.then_some(dtype.component().size))
        }
        record @ Literal::Items(_, source) => {
            let mut fields = Vec::new();
            let size = record_size(record, &mut fields)?;
            (Header { descr: (*source).into(), fields, shape }, size, None)
        }
        Literal::Word(_) => return Err(malformed()),
    };
    file.drain(..data_start);
    let expected = times(item_size, &header.shape)?;
    if file.len() != expected {
        fail!(Input, "the .npy header promises {expected} bytes of data, and the file has {}", file.len());
    }
    if let Some(size) = swapped_size {
        file.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    let data = if column_major && !file.is_empty() { to_row_major(&file, item_size, &header.shape) } else { file };
    Ok((header, data))
}

/// The header's text, and the offset of the data.
fn header_text(file: &[u8]) -> Result<(String, usize)> {
    let (version, start, length) = match file.strip_prefix(MAGIC) {
        None => fail!(Input, "not an .npy file: it does not start with NumPy's signature"),
        Some(&[1, _, a, b, ..]) => (1, 10, usize::from(u16::from_le_bytes([a, b]))),
        Some(&[version @ (2 | 3), _, a, b, c, d, ..]) => (version, 12, u32::from_le_bytes([a, b, c, d]) as usize),
        Some(&[version @ (0 | 4..), ..]) => fail!(Input, ".npy version {version} is not one of 1, 2 and 3"),
        Some(_) => return Err(malformed()),
    };
    let bytes = file[start..].get(..length).filter(|_| length <= MAX_HEADER_BYTES).ok_or_else(malformed)?;
    let text = match version {
        3 => String::from_utf8(bytes.into()).map_err(|_| malformed())?,
        _ => bytes.iter().copied().map(char::from).collect(),
    };
    Ok((text, start + length))
}

fn times(size: usize, shape: &[usize]) -> Result<usize> {
    shape.iter().try_fold(size, |size, &extent| size.checked_mul(extent)).ok_or_else(malformed)
}

/// The size of a structured dtype, whose fields are added to `fields`.
fn record_size(record: &Literal, fields: &mut Vec<Dtype>) -> Result<usize> {
    record.items().ok_or_else(malformed)?.iter().try_fold(0usize, |total, field| {
        let Some([_name, dtype, shape @ ..]) = field.items() else { return Err(malformed()) };
        let size = match dtype {
            Literal::Text(text) => match Dtype::parse(text)? {
                (_, true) => fail!(Input, "a structured array must be little-endian, and a field is `{text}`"),
                (dtype, false) => {
                    fields.push(dtype);
                    dtype.size
                }
            },
            nested => record_size(nested, fields)?,
        };
        let shape = shape.first().map_or(Some(Vec::new()), Literal::counts).ok_or_else(malformed)?;
        total.checked_add(times(size, &shape)?).ok_or_else(malformed)
    })
}

fn to_row_major(data: &[u8], item_size: usize, shape: &[usize]) -> Vec<u8> {
    let mut reordered = vec![0; data.len()];
    for (index, item) in data.chunks_exact(item_size).enumerate() {
        let step = |(rest, target), &extent: &usize| (rest / extent, target * extent + rest % extent);
        let (_, target) = shape.iter().fold((index, 0), step);
        reordered[target * item_size..][..item_size].copy_from_slice(item);
    }
    reordered
}

/// A whole file, in the oldest version that can hold the header.
pub fn encode(header: &Header, data: &[u8]) -> Vec<u8> {
    let shape = match &header.shape[..] {
        [length] => format!("{length},"),
        shape => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
    };
    let text = format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", header.descr);
    let (version, length_bytes) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    let start = MAGIC.len() + 2 + length_bytes;
    let end = (start + text.len() + 1).next_multiple_of(64);
    let length = ((end - start) as u32).to_le_bytes();
    let mut file = [MAGIC, &[version, 0], &length[..length_bytes], text.as_bytes()].concat();
    file.resize(end - 1, b' ');
    file.push(b'\n');
    file.extend_from_slice(data);
    file
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}  \n");
        let length = (text.len() as u32).to_le_bytes();
        [MAGIC, &[version, 0], &length[..if version == 1 { 2 } else { 4 }], text.as_bytes(), data].concat()
    }

    #[test]
    fn every_version_and_shape_survives_a_round_trip() {
        for version in 1..=3 {
            for (text, shape) in [("()", &[][..]), ("(1,)", &[1]), ("(1L, 1L)", &[1, 1])] {
                let (header, data) = decode(file(version, "'<f4'", "False", text, &[1, 2, 3, 4])).unwrap();
                assert_eq!((&header.shape[..], &data[..]), (shape, &[1, 2, 3, 4][..]));
                let written = encode(&header, &data);
                assert_eq!(written.len() % 64, 4);
                assert_eq!(decode(written).unwrap(), (header, data));
            }
        }
    }

    #[test]
    fn other_orders_are_converted() {
        assert_eq!(decode(file(1, "'>u2'", "False", "(2,)", &[1, 2, 3, 4])).unwrap().1, [2, 1, 4, 3]);
        assert_eq!(decode(file(1, "'|u1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6])).unwrap().1, [1, 2, 3, 4, 5, 6]);
    }

    #[test]
    fn records_keep_their_fields() {
        let descr = "[('θ', '<f4', (3,)), ('', '|V4'), ('inner', [('n', '<u4')])]";
        let (header, data) = decode(file(3, descr, "False", "(2,)", &[0; 40])).unwrap();
        assert_eq!(decode(encode(&header, &data)).unwrap().0.descr, descr);
    }

    #[test]
    fn damage_is_an_error() {
        let whole = file(2, "'<f4'", "False", "(1,)", &[0; 4]);
        (0..whole.len()).for_each(|length| assert!(decode(whole[..length].into()).is_err(), "{length}"));
        let deep = "[".repeat(9999);
        for (descr, shape) in [("'|O'", "(1,)"), ("'<f4'", "(-1,)"), ("'<f4'", "(4611686018427387905,)"), (&deep, "()")]
        {
            assert!(decode(file(1, descr, "False", shape, &[0; 4])).is_err(), "{descr} {shape}");
        }
    }
}
