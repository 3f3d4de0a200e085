// Ripples that run over a box. `Vertex` is declared in examples/mesh.rs.

#include <bevy_opencl/quat.h>

#define RIPPLE 0.045f
#define TWIST 0.3f
#define STEP 0.002f

#define TROUGH_COLOR (float3)(0.6f, 0.02f, 0.08f)
#define CREST_COLOR (float3)(1, 0.42f, 0.04f)

// From -1 to 1, in rings round the middle of each face.
float wave(float3 point, float time) { return sin(26 * sqrt(fmax(length(point) - 0.97f, 0)) - 4 * time); }

// Where a point of the box goes. It depends on the point alone, so faces stay joined at their edges.
float3 move(float3 point, float time) {
    float3 swollen = mix(point, 1.3f * normalize(point), 0.25f + 0.15f * sin(2 * time));
    bcl_quat twist = bcl_quat_from_axis_angle((float3)(0, 1, 0), TWIST * sin(time) * point.y);
    return bcl_quat_mul_vec3(twist, swollen + RIPPLE * wave(point, time) * normalize(point));
}

// One work-item moves one vertex. Its normal comes from moving two more points of its face.
kernel void pulse(global const Vertex *rest, global Vertex *moved, float time) {
    size_t i = get_global_id(0);
    float3 point = vload3(0, rest[i].position), normal = vload3(0, rest[i].normal);
    float3 along = normal.yzx, across = cross(normal, along);

    float3 position = move(point, time);
    normal = cross(move(point + STEP * along, time) - position, move(point + STEP * across, time) - position);
    vstore3(position, 0, moved[i].position);
    vstore3(normalize(normal), 0, moved[i].normal);
    vstore3(mix(TROUGH_COLOR, CREST_COLOR, 0.5f + 0.5f * wave(point, time)), 0, moved[i].color);
}
