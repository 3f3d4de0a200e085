//! Random expressions with no side effects and no undefined behaviour.

use fastrand::Rng;

use super::types::{Type, UINT, pick};

/// Something that can be read and assigned. Each `#` in the text stands for an index from 0 to 3.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
}

pub struct Scope {
    pub rng: Rng,
    pub places: Vec<Place>,
}

impl Scope {
    /// A random place, with its indices filled in.
    pub fn place(&mut self) -> Place {
        let mut place = pick(&mut self.rng, &self.places);
        while place.text.contains('#') {
            let index = match self.rng.bool() {
                true => self.rng.u32(..4).to_string(),
                false => format!("(key >> {}) & 3", self.rng.u32(..30)),
            };
            place.text = place.text.replacen('#', &index, 1);
        }
        place
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let (left, right) = (Type::random_scalar(&mut self.rng), Type::random_scalar(&mut self.rng));
        match self.rng.u32(..6) {
            0 if depth > 0 => {
                let operator = pick(&mut self.rng, &["&&", "||"]);
                format!("({} {operator} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
            1 => format!("!({} & 1)", self.value(left, depth)),
            2 => {
                let vector = Type { signed: true, ..Type::random(&mut self.rng) };
                format!("{}({})", pick(&mut self.rng, &["any", "all"]), self.value(vector, depth))
            }
            _ => format!("({} {} {})", self.value(left, depth), self.comparison(), self.value(right, depth)),
        }
    }

    /// An expression of exactly this type.
    pub fn value(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let text = match self.rng.u32(..13) {
            0..=2 => {
                let operator = pick(&mut self.rng, &["+", "-", "*"]);
                self.binary(ty.wrapping(), operator, depth)
            }
            3 | 4 => {
                let operator = pick(&mut self.rng, &["&", "|", "^", "^", "<<", ">>"]);
                self.binary(ty, operator, depth)
            }
            5 => {
                let operator = pick(&mut self.rng, &["/", "%"]);
                format!("{} {operator} {}", self.value(ty, depth), self.divisor(ty, depth))
            }
            6 => {
                let (operands, operator) = (self.same_lanes(ty), self.comparison());
                self.binary(operands, operator, depth)
            }
            7 => format!("{} ? {} : {}", self.condition(depth), self.value(ty, depth), self.value(ty, depth)),
            8 => format!("{}{}", pick(&mut self.rng, &["~", "-"]), self.value(ty.wrapping(), depth)),
            9 => {
                let from = self.same_lanes(ty);
                format!("convert_{ty}{}({})", pick(&mut self.rng, &["", "_sat"]), self.value(from, depth))
            }
            10 => self.reinterpret(ty, depth),
            _ => self.call(ty, depth),
        };
        ty.convert(&text)
    }

    /// Neither 0 nor -1.
    pub fn divisor(&mut self, ty: Type, depth: u32) -> String {
        let scalar = ty.scalar();
        format!("(({} | ({scalar})2) & ({scalar})~1)", self.value(ty, depth))
    }

    fn comparison(&mut self) -> &'static str {
        pick(&mut self.rng, &["<", "<=", ">", ">=", "==", "!="])
    }

    fn same_lanes(&mut self, ty: Type) -> Type {
        Type { lanes: ty.lanes, ..Type::random_scalar(&mut self.rng) }
    }

    fn binary(&mut self, ty: Type, operator: &str, depth: u32) -> String {
        let right = if self.rng.u32(..4) == 0 { ty.scalar() } else { ty };
        format!("{} {operator} {}", self.value(ty, depth), self.value(right, depth))
    }

    fn reinterpret(&mut self, ty: Type, depth: u32) -> String {
        let mut from = Type::random_scalar(&mut self.rng);
        from.lanes = ty.lanes * ty.bits as usize / from.bits as usize;
        if ty.lanes == 3 || ![1, 2, 4, 8, 16].contains(&from.lanes) {
            from = Type { signed: !ty.signed, ..ty };
        }
        format!("as_{ty}({})", self.value(from, depth))
    }

    fn call(&mut self, ty: Type, depth: u32) -> String {
        const FUNCTIONS: &[(&str, usize)] = &[
            ("clz", 1),
            ("popcount", 1),
            ("min", 2),
            ("max", 2),
            ("add_sat", 2),
            ("sub_sat", 2),
            ("hadd", 2),
            ("rhadd", 2),
            ("mul_hi", 2),
            ("rotate", 2),
            ("bitselect", 3),
            ("select", 3),
        ];
        let (name, count) = pick(&mut self.rng, FUNCTIONS);
        let arguments = Vec::from_iter((0..count).map(|_| self.value(ty, depth)));
        format!("{name}({})", arguments.join(", "))
    }

    fn leaf(&mut self, ty: Type) -> String {
        match self.rng.u32(..10) {
            0 => format!("(({ty})({}))", self.literal(ty.scalar())),
            1 if ty.lanes > 1 => {
                let low = Type { lanes: ty.lanes / 2, ..ty };
                let high = Type { lanes: ty.lanes - low.lanes, ..ty };
                format!("(({ty})({}, {}))", self.leaf(low), self.leaf(high))
            }
            2 => format!("(({ty})({}))", ty.scalar().convert(&format!("TABLE[{} % 7]", self.leaf(UINT)))),
            _ => {
                let place = self.place();
                if place.ty.lanes == 1 {
                    return format!("(({ty})({}))", ty.scalar().convert(&place.text));
                }
                let lanes = String::from_iter((0..ty.lanes).map(|_| format!("{:x}", self.rng.usize(..place.ty.lanes))));
                ty.convert(&format!("{}.s{lanes}", place.text))
            }
        }
    }

    fn literal(&mut self, ty: Type) -> String {
        let top = 1u64 << (ty.bits - 1);
        let choices = [0, 1, u64::MAX, top, top - 1, self.rng.u64(..70), self.rng.u64(..)];
        ty.convert(&format!("{:#x}UL", pick(&mut self.rng, &choices)))
    }
}
