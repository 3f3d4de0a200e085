// Image filters. The sampler has normalised coordinates, so it supplies what lies beyond the edges.
//
//   OP_SUM, OP_MIN or OP_MAX  how the pixels of a window are combined; only a sum has weights
//   RADIUS                    chooses `filter_tiles` in place of the other kernels
//   TILE_WIDTH, TILE_HEIGHT   the pixels that are written together

#if defined(OP_SUM)
#define IDENTITY 0.0f
#define COMBINE(result, pixel, weight) ((result) + (pixel) * (weight))
#elif defined(OP_MIN)
#define IDENTITY INFINITY
#define COMBINE(result, pixel, weight) fmin(result, pixel)
#elif defined(OP_MAX)
#define IDENTITY (-INFINITY)
#define COMBINE(result, pixel, weight) fmax(result, pixel)
#endif

// These are macros because some drivers lose track of an image that is handed to a function.
#define PIXEL_SIZE (1.0f / convert_float2(get_image_dim(input)))
#define CENTRE(at) ((convert_float2(at) + 0.5f) * pixel_size)
#define READ(at, dx, dy) read_imagef(input, edges, CENTRE((at) + (int2)(dx, dy)))

HELPER int2 tile_corner(int tile, int2 size) {
    int across = DIVIDE_UP(size.x, TILE_WIDTH);
    return (int2)(tile % across * TILE_WIDTH, tile / across * TILE_HEIGHT);
}

#ifndef RADIUS

// The pixel of a work-item, when they take the image tile by tile.
HELPER int2 own_pixel(int2 size) {
    int id = get_global_id(0), row = id / TILE_WIDTH;
    return tile_corner(row / TILE_HEIGHT, size) + (int2)(id % TILE_WIDTH, row % TILE_HEIGHT);
}

// A work-item combines the window round one pixel. The weights are by rows.
kernel void filter_windows(read_only image2d_t input, write_only image2d_t output,
                                 sampler_t edges, global const float *weights, int2 window) {
    int2 size = get_image_dim(input), at = own_pixel(size);
    if (at.x >= size.x || at.y >= size.y) return;
    float2 pixel_size = PIXEL_SIZE;
    float4 result = IDENTITY;
    for (int y = 0; y < window.y; y++) {
        for (int x = 0; x < window.x; x++) {
            // A pixel that has no weight has no say, even if it is infinite or NaN.
            float weight = weights[y * window.x + x];
            float4 pixel = READ(at - window / 2, x, y);
            result = COMBINE(result, weight != 0.0f ? pixel : (float4)0.0f, weight);
        }
    }
    write_imagef(output, at, result);
}

// A work-item finds the length of the gradient of each colour at one pixel, and keeps its alpha.
kernel void sobel(read_only image2d_t input, write_only image2d_t output, sampler_t edges) {
    int2 size = get_image_dim(input), at = own_pixel(size);
    if (at.x >= size.x || at.y >= size.y) return;
    float2 pixel_size = PIXEL_SIZE;
    float4 falling = READ(at, 1, 1) - READ(at, -1, -1), rising = READ(at, 1, -1) - READ(at, -1, 1);
    float4 dx = falling + rising + 2.0f * (READ(at, 1, 0) - READ(at, -1, 0));
    float4 dy = falling - rising + 2.0f * (READ(at, 0, 1) - READ(at, 0, -1));
    write_imagef(output, at, (float4)(sqrt(dx * dx + dy * dy).xyz, READ(at, 0, 0).w));
}

#else

#define TAPS (2 * RADIUS + 1)

// The weights come by value, so that a GPU multiplies straight from its constant memory, and by their
// distance from the middle: `near` has the first 16. A struct that holds an array crashes Mesa.
#define LANES(v) \
    v.s0, v.s1, v.s2, v.s3, v.s4, v.s5, v.s6, v.s7, v.s8, v.s9, v.sa, v.sb, v.sc, v.sd, v.se, v.sf
#define WEIGHT(tap) weights[(tap) < RADIUS ? RADIUS - (tap) : (tap) - RADIUS]

#if SERIAL

// A work-item filters the rows of one tile and its margin into private memory, and then the columns.
GROUP_KERNEL void filter_tiles(read_only image2d_t input, write_only image2d_t output, sampler_t edges,
                               float16 near, float16 far) {
    float weights[] = {LANES(near), LANES(far)};
    int2 size = get_image_dim(input), corner = tile_corner(get_group_id(0), size);
    int2 tile = min(size - corner, (int2)(TILE_WIDTH, TILE_HEIGHT));
    float2 pixel_size = PIXEL_SIZE;
    // Only the last TAPS rows are needed, so they form a ring. Four pixels fill a CPU's vector.
    float4 line[TILE_WIDTH + 2 * RADIUS] = {0};
    float16 rows[TAPS][TILE_WIDTH / 4];
    for (int y = 0; y < tile.y + 2 * RADIUS; y++) {
        for (int x = 0; x < tile.x + 2 * RADIUS; x++) line[x] = READ(corner - RADIUS, x, y);
        for (int x = 0; x < tile.x; x += 4) {
            float16 result = IDENTITY;
            for (int i = 0; i < TAPS; i++) result = COMBINE(result, vload16(0, (float *)(line + x + i)), WEIGHT(i));
            rows[y % TAPS][x / 4] = result;
        }
        for (int x = 0; x < tile.x && y >= 2 * RADIUS; x += 4) {
            float16 result = IDENTITY;
            for (int i = 0, row = y % TAPS; i < TAPS; i++) {
                row = row == TAPS - 1 ? 0 : row + 1;
                result = COMBINE(result, rows[row][x / 4], WEIGHT(i));
            }
            for (int i = 0; i < min(tile.x - x, 4); i++) {
                write_imagef(output, corner + (int2)(x + i, y - 2 * RADIUS), vload4(i, (float *)&result));
            }
        }
    }
}

#else

// Filters a run of `count` pixels in registers. Each is read once, by `pixel`, as an expression of `i`.
#define FILTER_RUN(results, count, pixel)                                                    \
    UNROLLED(j, count) results[j] = IDENTITY;                                                \
    UNROLLED(i, (count) + 2 * RADIUS) {                                                      \
        float4 value = pixel;                                                                \
        UNROLLED(j, count) {                                                                 \
            if (j <= i && i < j + TAPS) results[j] = COMBINE(results[j], value, WEIGHT(i - j)); \
        }                                                                                    \
    }

#define ROW_RUN DIVIDE_UP(TILE_WIDTH, GROUP_SIZE / TILE_HEIGHT)

// A work-item filters one column of its group's tile and margin into local memory, and then a run of
// one row. The last runs may reach past the tile, and what they find there is dropped.
GROUP_KERNEL void filter_tiles(read_only image2d_t input, write_only image2d_t output, sampler_t edges,
                               float16 near, float16 far) {
    float weights[] = {LANES(near), LANES(far)};
    // An odd length keeps the rows in different banks.
    local float4 rows[TILE_HEIGHT][(GROUP_SIZE / TILE_HEIGHT * ROW_RUN + 2 * RADIUS) | 1];
    int2 size = get_image_dim(input), corner = tile_corner(get_group_id(0), size);
    int id = get_local_id(0);
    float2 pixel_size = PIXEL_SIZE, top = CENTRE(corner - RADIUS + (int2)(id, 0));

    float4 column[TILE_HEIGHT];
    FILTER_RUN(column, TILE_HEIGHT, read_imagef(input, edges, (float2)(top.x, top.y + i * pixel_size.y)))
    UNROLLED(i, TILE_HEIGHT) rows[i][id] = column[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    int x = id / TILE_HEIGHT * ROW_RUN, y = id % TILE_HEIGHT;
    float4 row[ROW_RUN];
    FILTER_RUN(row, ROW_RUN, rows[y][x + i])
    UNROLLED(i, ROW_RUN) {
        int2 at = corner + (int2)(x + (int)i, y);
        if (at.x < min(size.x, corner.x + TILE_WIDTH) && at.y < size.y) write_imagef(output, at, row[i]);
    }
}

#endif // SERIAL
#endif // RADIUS
