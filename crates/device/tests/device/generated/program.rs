//! Random programs whose results the OpenCL specification fixes.

use fastrand::Rng;

use super::{
    expressions::{Place, Scope},
    types::{Type, UINT, pick},
};

pub const GROUP: usize = 8;
/// How many `ulong`s each work-item owns in `out`. The first holds a hash of its variables.
pub const OWNED: usize = 8;
const FUNCTIONS: usize = 2;

const PRELUDE: &str = "
constant long TABLE[7] = {3, -1, 0x7fffffff, -0x8000000000L, 255, 1L << 62, 77};
ulong mix_in(ulong hash, ulong value) { return (hash ^ value) * 0x100000001b3UL + (hash >> 29); }
// PoCL's compiler crashes on a loop with two entries, so there a condition skips the start of the first round.
#ifdef ONE_ENTRY
#define LOOP_FROM(top, middle, skips) top: if (!(skips))
#else
#define LOOP_FROM(top, middle, skips) if (skips) goto middle; top:
#endif
";

struct Generator {
    scope: Scope,
    text: String,
    /// Makes each name unique.
    names: usize,
    callable_functions: usize,
    loops: usize,
    in_kernel: bool,
}

/// A program with `kernel void test(global ulong *out, global const ulong *in)`. The last element of `out`, past those
/// that work-items own, takes atomics.
pub fn generate(seed: u64) -> String {
    let scope = Scope { rng: Rng::with_seed(seed), places: Vec::new() };
    let mut generator =
        Generator { scope, text: PRELUDE.into(), names: 0, callable_functions: 0, loops: 0, in_kernel: false };
    let fields = generator.record();
    for _ in 0..FUNCTIONS {
        generator.function(&fields);
    }
    generator.kernel(&fields);
    generator.text
}

impl Generator {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn add_place(&mut self, text: impl Into<String>, ty: Type) {
        self.scope.places.push(Place { text: text.into(), ty });
    }

    /// Declares `Record`, and returns its fields.
    fn record(&mut self) -> Vec<Place> {
        let rng = &mut self.scope.rng;
        let (first, element, last) = (Type::random_scalar(rng), Type::random_scalar(rng), Type::random(rng));
        self.line(format!(
            "typedef struct {{ {first} first; {element} array[4]; union {{ uint word; uchar bytes[4]; }} both; \
             {last} last; }} Record;"
        ));
        let byte = Type { bits: 8, ..UINT };
        let fields = [("first", first), ("array[#]", element), ("both.word", UINT), ("both.bytes[#]", byte)];
        Vec::from_iter(fields.into_iter().chain([("last", last)]).map(|(text, ty)| Place { text: text.into(), ty }))
    }

    fn function(&mut self, fields: &[Place]) {
        self.line(format!("uint function{}(Record *record, uint *word, uint key) {{", self.callable_functions));
        self.scope.places.clear();
        self.add_place("(*word)", UINT);
        for field in fields {
            self.add_place(format!("record->{}", field.text), field.ty);
        }
        self.declare();
        self.block(3, 2);
        let result = self.scope.value(UINT, 2);
        self.line(format!("return {result};\n}}"));
        self.callable_functions += 1;
    }

    fn kernel(&mut self, fields: &[Place]) {
        let ulong = Type { bits: 64, ..UINT };
        self.line(format!(
            "kernel void test(global ulong *out, global const ulong *in) {{
             local ulong shared[{GROUP}];
             uint id = get_global_id(0), local_id = get_local_id(0), key = in[id] >> 32, spare = in[id];
             global uchar *mine = (global uchar *)(out + id * {OWNED});
             ulong hash = in[id];
             shared[local_id] = ~hash;
             Record records[2] = {{{{key, {{hash, spare, 5}}, {{key * 3}}}}, {{spare, {{7, key}}, {{spare}}}}}};
             Record *record = records + (key & 1);
             uint *word = key & 2 ? &spare : &records[1].both.word;"
        ));
        self.in_kernel = true;
        self.scope.places.clear();
        self.add_place("hash", ulong);
        self.add_place("(*word)", UINT);
        self.add_place("shared[local_id]", ulong);
        self.add_place("((local uchar *)(shared + local_id))[#]", Type { bits: 8, ..UINT });
        for _ in 0..2 {
            let ty = Type::random_scalar(&mut self.scope.rng);
            self.add_place(format!("((global volatile {ty} *)(mine + 16))[#]"), ty);
        }
        for field in fields {
            let owner = pick(&mut self.scope.rng, &["record->", "records[0].", "records[1]."]);
            self.add_place(format!("{owner}{}", field.text), field.ty);
        }
        for _ in 0..4 {
            self.declare();
        }
        for _ in 0..2 {
            self.block(4, 2);
            self.exchange();
        }
        for place in self.scope.places.clone() {
            for index in 0..if place.text.contains('#') { 4 } else { 1 } {
                for lane in 0..place.ty.lanes {
                    let lane = if place.ty.lanes > 1 { format!(".s{lane:x}") } else { String::new() };
                    self.line(format!("hash = mix_in(hash, {}{lane});", place.text.replace('#', &index.to_string())));
                }
            }
        }
        let atomic = pick(&mut self.scope.rng, &["add", "sub", "xor", "or", "max"]);
        self.line(format!("atomic_{atomic}((global uint *)(out + get_global_size(0) * {OWNED}), (uint)hash);"));
        self.line(format!("out[id * {OWNED}] = hash;\n}}"));
    }

    /// Each work-item takes a neighbour's value through local memory.
    fn exchange(&mut self) {
        let step = self.scope.rng.usize(1..GROUP);
        self.line(format!(
            "barrier(CLK_LOCAL_MEM_FENCE);
             hash = mix_in(hash, shared[(local_id + {step}) % {GROUP}]);
             barrier(CLK_LOCAL_MEM_FENCE);"
        ));
    }

    fn declare(&mut self) {
        let (name, ty) = (self.name("v"), Type::random(&mut self.scope.rng));
        let value = self.scope.value(ty, 1);
        self.line(format!("{ty} {name} = {value};"));
        self.add_place(name, ty);
    }

    fn block(&mut self, statements: usize, depth: u32) {
        let outer_places = self.scope.places.len();
        self.line("{");
        for _ in 0..statements {
            self.statement(depth);
        }
        self.line("}");
        self.scope.places.truncate(outer_places);
    }

    fn statement(&mut self, depth: u32) {
        match self.scope.rng.u32(..if depth == 0 { 8 } else { 15 }) {
            0 => self.declare(),
            1 if self.callable_functions > 0 && self.loops == 0 => {
                let (function, place) = (self.scope.rng.usize(..self.callable_functions), self.scope.place());
                let result = self.name("result");
                self.line(format!("uint {result} = function{function}(record, word, key * 2654435761u);"));
                self.line(format!("{} ^= ({}){result};", place.text, place.ty.scalar()));
            }
            2 if self.loops > 0 => {
                let (condition, jump) = (self.scope.condition(0), pick(&mut self.scope.rng, &["break", "continue"]));
                self.line(format!("if ({condition}) {jump};"));
            }
            3 if !self.in_kernel => {
                let (condition, result) = (self.scope.condition(0), self.scope.value(UINT, 1));
                self.line(format!("if ({condition}) return {result};"));
            }
            8 | 9 => {
                let condition = self.scope.condition(1);
                self.line(format!("if ({condition})"));
                self.block(2, depth - 1);
                self.line("else");
                self.block(1, depth - 1);
            }
            10 | 11 => self.repeat(depth - 1),
            12 => self.switch(depth - 1),
            13 => self.jump(depth - 1),
            14 if self.in_kernel => self.line("{ Record copy = *record; records[!(key & 4)] = copy; }"),
            _ => self.assign(),
        }
    }

    fn assign(&mut self) {
        let mut place = self.scope.place();
        if place.ty.lanes > 3 && self.scope.rng.bool() {
            place.text += pick(&mut self.scope.rng, &[".lo", ".hi", ".even", ".odd"]);
            place.ty.lanes /= 2;
        }
        let operators: &[&str] = match place.ty.signed {
            true => &["=", "=", "^=", "^=", ">>=", "/="],
            false => &["=", "^=", "+=", "-=", "<<=", "%="],
        };
        let operator = pick(&mut self.scope.rng, operators);
        let is_division = matches!(operator, "/=" | "%=");
        let value = if is_division { self.scope.divisor(place.ty, 1) } else { self.scope.value(place.ty, 2) };
        self.line(format!("{} {operator} {value};", place.text));
    }

    fn repeat(&mut self, depth: u32) {
        let (counter, count) = (self.name("i"), self.scope.value(UINT, 0));
        let (head, tail) = match self.scope.rng.u32(..3) {
            0 => (format!("for (; {counter} > 0; {counter}--)"), String::new()),
            1 => (format!("while ({counter}--)"), String::new()),
            _ => ("do".into(), format!("while (--{counter} > 0);")),
        };
        self.line(format!("int {counter} = {count} % 5;\n{head}"));
        self.loops += 1;
        self.block(3, depth);
        self.loops -= 1;
        self.line(tail);
    }

    fn switch(&mut self, depth: u32) {
        let selector = self.scope.value(UINT, 1);
        self.line(format!("switch ({selector} % 6) {{"));
        let mut labels = ["case 0:", "case 1: case 4:", "case 3:", "default:"];
        self.scope.rng.shuffle(&mut labels);
        for label in labels {
            self.line(label);
            self.block(1, depth);
            if self.scope.rng.bool() {
                self.line("break;");
            }
        }
        self.line("}");
    }

    /// A loop made of `goto`, which may also be entered in the middle.
    fn jump(&mut self, depth: u32) {
        let (counter, top, middle) = (self.name("i"), self.name("top"), self.name("middle"));
        let (skip, again) = (self.scope.condition(0), self.scope.condition(0));
        self.line(format!("int {counter} = 0;\nLOOP_FROM({top}, {middle}, {counter} == 0 && ({skip}))"));
        self.block(1, depth);
        self.line(format!("{middle}:"));
        self.block(1, depth);
        self.line(format!("if ({counter}++ < 2 && {again}) goto {top};"));
    }
}
