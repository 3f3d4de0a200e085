// An incompressible fluid in a closed box, by the method of stable fluids. Units are cells and ticks.
// In every kernel one work-item updates one cell, and reads its neighbours only from buffers that
// the kernel does not write.

#include <bevy_opencl/color.h>

#define SPOON_RADIUS 0.022f // as a share of the box
#define SPOON_GRIP 0.7f
#define SWIRL 0.2f
#define VELOCITY_KEPT 0.995f
#define DYE_KEPT 0.995f

#define CELL ((int2)(get_global_id(0), get_global_id(1)))
#define SIZE ((int2)(get_global_size(0), get_global_size(1)))

// The index of a cell, or beyond a wall that of the nearest one.
int at(int2 cell) {
    cell = clamp(cell, (int2)0, SIZE - 1);
    return cell.y * SIZE.x + cell.x;
}

#define HERE at(CELL)
#define LEFT at(CELL - (int2)(1, 0))
#define RIGHT at(CELL + (int2)(1, 0))
#define UP at(CELL - (int2)(0, 1))
#define DOWN at(CELL + (int2)(0, 1))

// Drags the fluid along a stroke, and drops dye there. `from` and `to` run from 0 to 1.
kernel void stir(global float2 *velocity, global float4 *dye, float2 from, float2 to, float hue) {
    float2 size = convert_float2(SIZE), stroke = to - from, offset = (convert_float2(CELL) + 0.5f) / size - from;
    if (dot(stroke, stroke) == 0) return;
    float along = clamp(dot(offset, stroke) / dot(stroke, stroke), 0.0f, 1.0f);
    float away = length(offset - along * stroke) / SPOON_RADIUS;
    if (away > 3) return;
    float touch = exp(-away * away) * fmin(length(stroke) / SPOON_RADIUS, 1);
    velocity[HERE] = mix(velocity[HERE], stroke * size, SPOON_GRIP * touch);
    dye[HERE].xyz += 0.7f * touch * bcl_srgb_to_linear(bcl_hsv_to_srgb((float3)(hue, 0.85f, 1)));
}

// How fast the fluid spins.
kernel void find_curl(global const float2 *velocity, global float *curl) {
    curl[HERE] = (velocity[RIGHT].y - velocity[LEFT].y - velocity[DOWN].x + velocity[UP].x) / 2;
}

// Feeds the small eddies, which advection would blur away.
kernel void swirl(global float2 *velocity, global const float *curl) {
    float2 to_eddy = (float2)(fabs(curl[RIGHT]) - fabs(curl[LEFT]), fabs(curl[DOWN]) - fabs(curl[UP]));
    velocity[HERE] += SWIRL * curl[HERE] * (float2)(to_eddy.y, -to_eddy.x) / (length(to_eddy) + 1e-5f);
}

// How much more flows out than in.
kernel void find_divergence(global const float2 *velocity, global float *divergence) {
    divergence[HERE] = (velocity[RIGHT].x - velocity[LEFT].x + velocity[DOWN].y - velocity[UP].y) / 2;
}

// One Jacobi iteration towards the pressure that cancels the divergence.
kernel void relax(global const float *divergence, global const float *pressure, global float *next) {
    next[HERE] = (pressure[LEFT] + pressure[RIGHT] + pressure[UP] + pressure[DOWN] - divergence[HERE]) / 4;
}

// Lets the pressure push, and stops the fluid at the walls.
kernel void project(global float2 *velocity, global const float *pressure) {
    float2 slope = (float2)(pressure[RIGHT] - pressure[LEFT], pressure[DOWN] - pressure[UP]) / 2;
    velocity[HERE] = select(velocity[HERE] - slope, (float2)0, CELL == 0 || CELL == SIZE - 1);
}

// Fetches the velocity and the dye from where the fluid was a tick ago.
kernel void advect(global const float2 *velocity, global const float4 *dye, global float2 *next_velocity,
                   global float4 *next_dye) {
    float2 source = convert_float2(CELL) - velocity[HERE], t = source - floor(source);
    int2 corner = convert_int2(floor(source));
    int a = at(corner), b = at(corner + (int2)(1, 0)), c = at(corner + (int2)(0, 1)), d = at(corner + 1);
#define BLEND(field) mix(mix(field[a], field[b], t.x), mix(field[c], field[d], t.x), t.y)
    next_velocity[HERE] = VELOCITY_KEPT * BLEND(velocity);
    next_dye[HERE] = DYE_KEPT * BLEND(dye);
}

// Shows the dye, lit from the top left as if it had depth.
kernel void paint(global const float4 *dye, write_only image2d_t canvas) {
    float rise = length(dye[RIGHT]) + length(dye[DOWN]) - length(dye[LEFT]) - length(dye[UP]);
    float3 light = dye[HERE].xyz * clamp(1 + rise / (length(dye[HERE]) + 0.2f), 0.5f, 2.0f);
    write_imagef(canvas, CELL, (float4)(bcl_linear_to_srgb(1 - exp(-light)), 1));
}
