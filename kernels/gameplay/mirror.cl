// Scattered changes to a mirror's buffer. Lengths count words, and nothing past them is touched.

// One work-item copies one word of one element. Each pair is an element's index in `source` and in
// `target`. The two may be one buffer, if no element is both read and written.
kernel void copy_elements(global const uint2 *pairs, uint pair_count, uint element_words,
                          global const uint *source, ulong source_length, global uint *target, ulong target_length) {
    size_t pair = get_global_id(0) / element_words, word = get_global_id(0) % element_words;
    if (pair >= pair_count) return;
    ulong from = (ulong)pairs[pair].x * element_words + word, to = (ulong)pairs[pair].y * element_words + word;
    if (from < source_length && to < target_length) target[to] = source[from];
}

// One work-item writes one word. Each pair is its index and its value, and no index comes twice.
kernel void write_words(global const uint2 *pairs, uint pair_count, global uint *target, ulong target_length) {
    size_t pair = get_global_id(0);
    if (pair < pair_count && pairs[pair].x < target_length) target[pairs[pair].x] = pairs[pair].y;
}

// What an edit does to the masked bits of its word.
#define SET 0
#define ADD 1
#define ADD_WITH_CARRY 2 // for the upper half of a 64-bit number, after the lower
#define ADD_FLOAT 3

// One work-item makes all edits of one element, in order. An edit is a word's index, what is done, a mask and a
// value. Those of an element are side by side, and the work-item of the first makes them.
kernel void edit_words(global const uint4 *edits, uint edit_count, uint element_words, global uint *target,
                       ulong target_length) {
    size_t first = get_global_id(0);
    if (first >= edit_count) return;
    uint element = edits[first].x / element_words, carry = 0;
    if (first > 0 && edits[first - 1].x / element_words == element) return;
    for (size_t i = first; i < edit_count && edits[i].x / element_words == element; i++) {
        uint4 edit = edits[i];
        if (edit.x >= target_length) return;
        uint old = target[edit.x], mask = edit.z, value = edit.w;
        if (edit.y == ADD_FLOAT) {
            value = as_uint(as_float(old) + as_float(value));
        } else if (edit.y != SET) {
            value += (old & mask) + (edit.y == ADD_WITH_CARRY ? carry : 0);
            carry = value < old;
        }
        target[edit.x] = (old & ~mask) | (value & mask);
    }
}
