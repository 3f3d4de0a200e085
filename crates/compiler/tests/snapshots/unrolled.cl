// The array becomes registers.
kernel void reverse(global uint *numbers) {
    uint held[3];
#pragma unroll
    for (int i = 0; i < 3; i++) held[i] = numbers[i];
    _Pragma("unroll") for (int i = 0; i < 3; i++) numbers[i] = held[2 - i];
}
