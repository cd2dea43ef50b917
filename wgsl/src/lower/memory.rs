//! WGSL's layout: where the parts of a type lie, and how whole values are loaded and stored.

use super::item::{Item, Place};
use super::number::{Num, cell_of};
use super::{Lowered, Lowerer, unsupported};
use crate::ir::{Address, Atomic, Cell, Index, Op, Region, Space, Statement, Type, Value};
use crate::limits::MAX_PRIVATE_BYTES;
use crate::listing::Refusal;
use devpick_core::text::Bytes;
use naga::proc::{Alignment, IndexableLength, TypeResolution};
use naga::{Handle, Scalar, Span, TypeInner};

/// An array up to this size is handled as separate scalars, and a larger one by a loop.
const SMALL_ARRAY_BYTES: u32 = 256;

/// What an index into a vector, matrix or array finds.
struct Elements {
    ty: TypeResolution,
    stride: u32,
    /// `None` for a runtime array.
    count: Option<u32>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn allocate(
        &self,
        name: Option<&str>,
        space: Space,
        ty: Handle<naga::Type>,
        span: Span,
    ) -> Lowered<Place> {
        let place = self.new_place(name.unwrap_or("local"), space, &TypeResolution::Handle(ty), span);
        let region = &self.builder.program()[place.address.region];
        if region.space == Space::Private && u64::from(region.size) > MAX_PRIVATE_BYTES {
            let (size, limit) = (Bytes(region.size.into()), Bytes(MAX_PRIVATE_BYTES));
            return Err(Refusal::new(format!("this takes {size} in each invocation, and the limit is {limit}"), span));
        }
        self.check_storable(ty, span)?;
        Ok(place)
    }

    fn check_storable(&self, ty: Handle<naga::Type>, span: Span) -> Lowered<()> {
        match &self.module.types[ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().try_for_each(|member| self.check_storable(member.ty, span))
            }
            TypeInner::Array { base, .. } => self.check_storable(*base, span),
            inner => check_type(inner, span),
        }
    }

    fn new_place(&self, name: &str, space: Space, ty: &TypeResolution, span: Span) -> Place {
        let size = self.inner(ty).size(self.module.to_ctx());
        let region = self.builder.region(Region { name: name.into(), space, size, span });
        Place { address: Address::new(region, Cell::I32), ty: ty.clone() }
    }

    fn inner<'t>(&self, ty: &'t TypeResolution) -> &'t TypeInner
    where
        'a: 't,
    {
        ty.inner_with(&self.module.types)
    }

    fn elements(&self, ty: &TypeResolution) -> Elements {
        let inner = self.inner(ty);
        let (ty, stride) = match *inner {
            TypeInner::Vector { scalar, .. } => (TypeResolution::Value(TypeInner::Scalar(scalar)), scalar.width.into()),
            TypeInner::Matrix { rows, scalar, .. } => (
                TypeResolution::Value(TypeInner::Vector { size: rows, scalar }),
                Alignment::from(rows) * u32::from(scalar.width),
            ),
            TypeInner::Array { base, stride, .. } => (TypeResolution::Handle(base), stride),
            _ => unreachable!("only vectors, matrices and arrays are indexed"),
        };
        let count = if let Ok(IndexableLength::Known(count)) = inner.indexable_length_resolved(self.module) {
            Some(count)
        } else {
            None
        };
        Elements { ty, stride, count }
    }

    fn is_large_array(&self, ty: &TypeResolution) -> bool {
        matches!(self.inner(ty), inner @ TypeInner::Array { .. } if inner.size(self.module.to_ctx()) > SMALL_ARRAY_BYTES)
    }

    fn part_count(&self, ty: &TypeResolution) -> u32 {
        match self.inner(ty) {
            TypeInner::Struct { members, .. } => members.len() as u32,
            _ => self.elements(ty).count.unwrap_or(0),
        }
    }

    pub(super) fn length(&self, place: &Place) -> Value {
        self.builder.op(Type::I32, Op::Length(place.address.region))
    }

    /// A member of a struct, or an element at a fixed index.
    pub(super) fn part(&self, place: &Place, index: u32) -> Place {
        let TypeInner::Struct { members, .. } = self.inner(&place.ty) else {
            return self.element(place, self.builder.int(index));
        };
        let member = &members[index as usize];
        let address = Address { offset: place.address.offset + member.offset, ..place.address.clone() };
        Place { address, ty: TypeResolution::Handle(member.ty) }
    }

    pub(super) fn element(&self, place: &Place, value: Value) -> Place {
        let Elements { ty, stride, count } = self.elements(&place.ty);
        let bound = count.map_or_else(|| self.length(place), |count| self.builder.int(count));
        let mut address = place.address.clone();
        self.builder.subscript(&mut address, Index { span: self.span.get(), ..Index::new(value, stride, bound) });
        Place { address, ty }
    }

    pub(super) fn zero(&self, ty: &TypeResolution) -> Item<'a> {
        match self.inner(ty) {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                Item::Scalar(Num::from_bits(self.builder, *scalar, 0))
            }
            TypeInner::Struct { members, .. } => {
                Item::Parts(members.iter().map(|member| self.zero(&TypeResolution::Handle(member.ty))).collect())
            }
            _ if self.is_large_array(ty) => Item::Zeros(Box::new(self.zero(&self.elements(ty).ty))),
            _ => Item::Parts(vec![self.zero(&self.elements(ty).ty); self.part_count(ty) as usize]),
        }
    }

    /// Indexes a value of type `ty` that is not in memory, by a number known only at run time.
    pub(super) fn pick(&self, parts: &Item<'a>, ty: &TypeResolution, index: Num<'a>) -> Item<'a> {
        if !matches!(self.inner(ty), TypeInner::Array { .. }) {
            self.watch_index(index, self.part_count(ty));
            let choose = |chosen: Item<'a>, (position, part): (u64, &Item<'a>)| {
                Item::zip([part, &chosen], &|[part, chosen]| index.eq(position).select(part, chosen))
            };
            return (0..).zip(parts.parts()).fold(self.zero(&self.elements(ty).ty), choose);
        }
        let mut place = self.new_place("table", Space::Private, ty, Span::UNDEFINED);
        let (stores, ()) = self.builder.block(|| self.store(&place, parts));
        match self.constant_bytes(&place, &stores) {
            Some(bytes) => {
                let table = |bytes: &Vec<u8>| {
                    self.new_place("table", Space::Constant(bytes.clone()), ty, Span::UNDEFINED).address.region
                };
                place.address.region = *self.tables.borrow_mut().entry(bytes).or_insert_with_key(table);
            }
            None => stores.into_iter().for_each(|store| self.builder.push(store)),
        }
        self.load(&self.element(&place, index.value), false)
    }

    /// What `stores` leave in a place, if they store only constants.
    fn constant_bytes(&self, place: &Place, stores: &[Statement]) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.builder.program()[place.address.region].size as usize];
        for store in stores {
            let Statement::Store { address, values } = store else { return None };
            let size = address.cell.size() as usize;
            bytes[address.offset as usize..][..size]
                .copy_from_slice(&self.builder.known(values[0])?.to_le_bytes()[..size]);
        }
        Some(bytes)
    }

    /// The scalar and the number of cells, where a place is read or written in one step.
    fn single_access(&self, place: &Place) -> Option<(Scalar, usize)> {
        let is_shared =
            || matches!(self.builder.program()[place.address.region].space, Space::Storage | Space::Workgroup);
        match *self.inner(&place.ty) {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Some((scalar, 1)),
            TypeInner::Vector { size, scalar } if scalar.width == 4 && size as u8 != 3 && is_shared() => {
                Some((scalar, size as usize))
            }
            _ => None,
        }
    }

    fn access(&self, place: &Place, scalar: Scalar) -> Address {
        Address { cell: cell_of(scalar), span: self.span.get(), ..place.address.clone() }
    }

    pub(super) fn load(&self, place: &Place, uniform: bool) -> Item<'a> {
        if let Some((scalar, count)) = self.single_access(place) {
            let address = self.access(place, scalar);
            let cells = if !uniform && matches!(self.inner(&place.ty), TypeInner::Atomic(_)) {
                return Item::Scalar(self.atomic(place, Atomic::Load, Num::from_bits(self.builder, scalar, 0)));
            } else if address.indices.is_empty() && self.small_uniforms.contains(&address.region) {
                vec![
                    self.builder.op(address.cell.value_type(), Op::Field(address.region, address.offset, address.cell)),
                ]
            } else {
                let results: Vec<_> = (0..count).map(|_| self.builder.result(address.cell.value_type())).collect();
                self.builder.push(Statement::Load { address, results: results[..].into(), uniform });
                results
            };
            let numbers: Item = cells.into_iter().map(|cell| Num::from_cell(self.builder, scalar, cell)).collect();
            return if count == 1 { numbers.parts()[0].clone() } else { numbers };
        }
        if !self.is_large_array(&place.ty) {
            return Item::Parts(
                (0..self.part_count(&place.ty)).map(|index| self.load(&self.part(place, index), uniform)).collect(),
            );
        }
        if matches!(self.builder.program()[place.address.region].space, Space::Uniform | Space::Constant(_)) {
            return Item::Stored(place.clone());
        }
        let snapshot = self.new_place("copy", Space::Private, &place.ty, Span::UNDEFINED);
        let fill = || self.store(&snapshot, &Item::Stored(place.clone()));
        self.builder.snapshot(snapshot.address.region, place.address.clone(), fill);
        Item::Stored(snapshot)
    }

    pub(super) fn store(&self, place: &Place, item: &Item<'a>) {
        if matches!(self.inner(&place.ty), TypeInner::Atomic(_)) {
            self.atomic(place, Atomic::Exchange, item.scalar());
        } else if let Some((scalar, _)) = self.single_access(place) {
            let values = item.numbers().into_iter().map(Num::to_cell).collect();
            self.builder.push(Statement::Store { address: self.access(place, scalar), values });
        } else if let Item::Parts(parts) = item {
            (0..).zip(parts).for_each(|(index, part)| self.store(&self.part(place, index), part));
        } else {
            self.builder.count(self.builder.int(0), self.part_count(&place.ty), 1, |index| {
                let element = self.index(item, &place.ty, self.unsigned(index));
                self.store(&self.element(place, index), &element);
            });
        }
    }

    /// `item[index]`, where `item` has the type `ty`.
    pub(super) fn index(&self, item: &Item<'a>, ty: &TypeResolution, index: Num<'a>) -> Item<'a> {
        // A 64-bit index must not wrap into range.
        let index =
            if index.width() == 64 { index.as_unsigned().min(u64::from(u32::MAX)).to(Scalar::U32) } else { index };
        match item {
            Item::Pointer(place) => Item::Pointer(self.element(place, index.value)),
            Item::Stored(place) => self.load(&self.element(place, index.value), false),
            Item::Zeros(element) => {
                self.watch_index(index, self.part_count(ty));
                (**element).clone()
            }
            _ => match self.builder.known(index.value).and_then(|index| item.parts().get(index as usize)) {
                Some(part) => part.clone(),
                None => self.pick(item, ty, index),
            },
        }
    }

    pub(super) fn atomic(&self, place: &Place, op: Atomic, operand: Num<'a>) -> Num<'a> {
        let address = self.access(place, operand.scalar);
        let result = self.builder.result(address.cell.value_type());
        self.builder.push(Statement::Atomic { address, op, operand: operand.value, result });
        Num::new(self.builder, operand.scalar, result)
    }
}

/// Refuses the types of naga's extensions that the IR has no form for.
pub fn check_type(inner: &TypeInner, span: Span) -> Lowered<()> {
    match inner {
        TypeInner::CooperativeMatrix { .. } | TypeInner::RayQuery { .. } | TypeInner::HitObject => {
            Err(unsupported("cooperative matrices and ray queries", span))
        }
        _ if matches!(inner.scalar(), Some(Scalar::I16 | Scalar::U16)) => Err(unsupported("16-bit integers", span)),
        _ => Ok(()),
    }
}
