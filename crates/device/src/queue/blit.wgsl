// Copies a box of bytes at any alignment, which wgpu's own copies cannot. One invocation writes one word of one row.

struct Rows {
    offset: u32,
    row_pitch: u32,
    slice_pitch: u32,
}

struct Parameters {
    @size(16) source: Rows,
    @size(16) destination: Rows,
    row_bytes: u32,
    rows: u32,
    // A row of the source repeats after this many bytes.
    period: u32,
    words_per_row: u32,
    words: u32,
}

@group(0) @binding(0) var<uniform> box: Parameters;
@group(0) @binding(1) var<storage> source: array<u32>;
// Two rows may share a word.
@group(0) @binding(2) var<storage, read_write> destination: array<atomic<u32>>;

const GROUP = 128u;

fn row_start(rows: Rows, row: u32) -> u32 {
    return rows.offset + row % box.rows * rows.row_pitch + row / box.rows * rows.slice_pitch;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = id.y * groups.x * GROUP + id.x;
    if index >= box.words {
        return;
    }
    let row = index / box.words_per_row;
    let source_start = row_start(box.source, row);
    let start = row_start(box.destination, row);
    let word = start / 4 + index % box.words_per_row;

    var value = 0u;
    var mask = 0u;
    for (var byte = 0u; byte < 4; byte++) {
        // This wraps round for a byte before the row.
        let column = 4 * word + byte - start;
        if column < box.row_bytes {
            let at = source_start + column % box.period;
            value |= extractBits(source[at / 4], at % 4 * 8, 8) << (8 * byte);
            mask |= 0xffu << (8 * byte);
        }
    }
    if mask == 0xffffffffu {
        atomicStore(&destination[word], value);
    } else if mask != 0 {
        atomicAnd(&destination[word], ~mask);
        atomicOr(&destination[word], value);
    }
}
