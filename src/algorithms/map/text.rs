//! Reads enough of a statement to tell which names it assigns to.

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_name(text: &str) -> bool {
    text.chars().all(is_word_part) && text.starts_with(|c: char| !c.is_ascii_digit())
}

/// The words and operators of OpenCL C, without its comments. A quoted text is one token.
pub fn tokens(text: &str) -> Vec<&str> {
    bevy_opencl_compiler::lex(text).map(|token| &text[token.bytes()]).collect()
}

/// Whether `name`, or a part of it, is assigned to, stepped, or may be reached through a pointer. The compiler has
/// the last word: whatever this misses is declared `const`, and a pointer that drops that is an error.
pub fn assigns_to(tokens: &[&str], name: &str) -> bool {
    let has_pointers = has_pointers(tokens);
    let is_assigned_at = |at: usize| {
        let (mut before, mut after) = (&tokens[..at], &tokens[at + 1..]);
        // A field that is an array stands for its own address.
        let mut may_be_array = false;
        loop {
            match (before, after) {
                ([.., "." | "->"], _) => return false,
                (_, [".", field, rest @ ..]) => (after, may_be_array) = (rest, !is_swizzle(field)),
                (_, ["[", ..]) => after = past_brackets(after),
                ([outer @ .., "("], [")", rest @ ..]) if !outer.last().is_some_and(|word| is_name(word)) => {
                    (before, after) = (outer, rest);
                }
                _ => break,
            }
        }
        let is_assignment = |token: &str| token.ends_with('=') && !matches!(token, "==" | "!=" | "<=" | ">=");
        match (before, after) {
            ([.., "++" | "--"], _) | (_, ["++" | "--", ..]) => true,
            ([left @ .., "&"], _) if !ends_with_operand(left) => true,
            _ if may_be_array && has_pointers => true,
            (_, after) => after.first().is_some_and(|token| is_assignment(token)),
        }
    };
    (0..tokens.len()).any(|at| tokens[at] == name && is_assigned_at(at))
}

/// Whether a pointer is declared, as in `float *p =`, or cast to. No product can stand in those places.
fn has_pointers(tokens: &[&str]) -> bool {
    (0..tokens.len()).any(|at| match tokens[at..] {
        ["*", ")", ..] => true,
        [pointee, "*", _, "=", ..] | [";" | "{", pointee, "*", ..] => is_name(pointee),
        [pointee, "*", ..] => at == 0 && is_name(pointee),
        _ => false,
    })
}

/// Whether it names lanes of a vector, as `xy` and `s0` do.
fn is_swizzle(field: &str) -> bool {
    let is_numbered = field.strip_prefix('s').is_some_and(|lanes| lanes.starts_with(|c: char| c.is_ascii_digit()));
    is_numbered || field.chars().all(|lane| "xyzw".contains(lane))
}

/// Whether an `&` after `tokens` is sure to be the bitwise one, and not to take an address.
fn ends_with_operand(tokens: &[&str]) -> bool {
    match tokens {
        // Brackets with nothing but names and stars at their end may be a cast, unless they belong to a call.
        [inside @ .., ")"] => match inside.iter().rposition(|token| *token != "*" && !is_name(token)) {
            Some(open) if inside[open] == "(" => inside[..open].last().is_some_and(|callee| is_name(callee)),
            _ => true,
        },
        [.., last] => *last == "]" || last.starts_with(is_word_part) && !matches!(*last, "else" | "do"),
        [] => false,
    }
}

fn past_brackets<'a>(tokens: &'a [&'a str]) -> &'a [&'a str] {
    let mut depth = 0;
    let closes = |token: &&str| {
        depth += i32::from(*token == "[") - i32::from(*token == "]");
        depth == 0
    };
    tokens.iter().position(closes).map_or(&[], |at| &tokens[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_assignment_counts_as_a_write() {
        let writes = [
            "a=1",
            "b = a = 2",
            "a <<= 1",
            "a |= b",
            "a.xy.x -= 1",
            "a.cells[b[0]] = 1",
            "(a).x = 1",
            "if (b) a++",
            "--a",
            "b = sincos(b, &a)",
            "vstore2(b, 0, (float *)&a)",
            "uint *p = b ? &a : &b; *p += 1",
            "uint *all[] = {&a}",
            "clear((pointer)&a)",
            "*&a += 1",
            "float *p = a.cells; p[1] = 0",
            "float *p; p = a.cells + 1",
            "clear((float *)a.cells)",
            "a /* é */ = 1",
            "// '\na = 1",
            "b = '\\''; a = 1",
        ];
        let reads = [
            "b = a",
            "b = a == 1",
            "b = a <= 1",
            "b = a != 1",
            "b = b & a",
            "b = (b >> 1) & a",
            "b = abs(b) & a",
            "b = b[0] & a",
            "b = 2 * a.mass",
            "float *p = &b; *p = a.x",
            "b = b && a",
            "b.a = 1",
            "aa = 1",
            "b[a] = 1",
            "if (a) ++b",
            "b = a - -1",
            "// a = 1",
            "/* a = 1",
            "printf(\"\\\" a = \")",
            "a[",
            "a.",
            "\"",
            "é",
        ];
        for (texts, expected) in [(&writes[..], true), (&reads, false)] {
            for text in texts {
                assert_eq!(assigns_to(&tokens(text), "a"), expected, "{text}");
            }
        }
    }
}
