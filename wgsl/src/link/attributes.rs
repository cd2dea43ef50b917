//! Has naga compute each `@align` and `@size`, for [`alignment`](crate::alignment).

use super::{Edits, Item, Names, Unit};
use crate::alignment::{Attribute, Attributes};
use crate::listing::Listing;

/// Appends a constant for each, unless no member has an `@align`.
pub fn declare(units: &[Unit], edits: &[Edits], names: &mut Names, listing: &mut Listing) -> Attributes {
    let mut found = Vec::new();
    for (unit, Unit { outline, .. }) in units.iter().enumerate() {
        let structs = outline.declarations.iter().enumerate();
        for (index, declaration) in structs.filter(|(_, it)| outline.word(it.keyword) == "struct") {
            let (mut member, mut depth, mut open) = (0, 0, None);
            for at in declaration.tokens.clone() {
                match (outline.word(at), outline.word(at + 1)) {
                    (":", _) => member += 1,
                    ("@", "align") => open = Some((Attribute::Align, at + 2)),
                    ("@", "size") => open = Some((Attribute::Size, at + 2)),
                    ("(", _) => depth += 1,
                    (")", _) if depth > 1 => depth -= 1,
                    (")", _) => {
                        let closed = open.take().map(|(attribute, start)| (attribute, start..at + 1));
                        found.extend(
                            closed.map(|(attribute, tokens)| (Item { unit, index }, member, attribute, tokens)),
                        );
                        depth = 0;
                    }
                    _ => {}
                }
            }
        }
    }
    if found.iter().all(|(_, _, attribute, _)| *attribute != Attribute::Align) {
        return Attributes::new();
    }
    let mut attributes = Attributes::new();
    for (number, (item, member, attribute, tokens)) in found.into_iter().enumerate() {
        let Unit { file, outline, .. } = &units[item.unit];
        let (constant, bytes) = (names.fresh(units, &format!("attribute{number}"), None), outline.bytes(&tokens));
        listing.open(item.unit, file);
        listing.substitute(bytes.start..bytes.start, &format!("const {constant} = u32"));
        edits[item.unit].copy(outline, tokens, bytes.clone(), listing);
        listing.substitute(bytes.end..bytes.end, ";");
        attributes.insert((names.label(item).into(), member, attribute), constant);
    }
    attributes
}
