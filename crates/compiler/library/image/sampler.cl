// What a sampler does to one coordinate, along an axis of `size` texels.

uint __addressing(uint sampler) { return sampler & (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT); }

// The coordinate in texels, within the first copy of an image that repeats. It is kept near the image, so that
// even infinity converts to an integer.
//@ lift
float __texel_coordinate(float coordinate, int size, uint sampler) {
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) {
        if (__addressing(sampler) == CLK_ADDRESS_REPEAT) coordinate -= floor(coordinate);
        if (__addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) {
            coordinate = fabs(coordinate - 2.0f * rint(0.5f * coordinate));
        }
        coordinate = __opaque(coordinate) * (float)size;
    }
    return __opaque(clamp(coordinate, -1.0f, (float)size + 1.0f));
}

// The texel that stands in for `index`, which a sampler that repeats leaves at most one copy away.
// Only CLK_ADDRESS_CLAMP gives one outside the image: the border.
//@ lift
int __addressed_index(int index, int size, uint sampler) {
    if (__addressing(sampler) == CLK_ADDRESS_CLAMP) return index;
    if (__addressing(sampler) == CLK_ADDRESS_REPEAT) index += index < 0 ? size : index >= size ? -size : 0;
    return clamp(index, 0, size - 1);
}
