// One work-item of each kernel answers one question: an origin and a radius, then a direction and a limit.

#include <bevy_opencl/flow.h>

#define QUERY global const bcl_world *world, global const float4 *questions, global float4 *answers, uint layers
#define ORIGIN questions[2 * get_global_id(0)].xyz
#define RADIUS questions[2 * get_global_id(0)].w
#define DIRECTION questions[2 * get_global_id(0) + 1].xyz
#define LIMIT questions[2 * get_global_id(0) + 1].w

static void answer(global float4 *answers, bcl_hit hit, bool flag) {
    answers += 3 * get_global_id(0);
    answers[0] = (float4)(hit.point, hit.distance);
    answers[1] = (float4)(hit.normal, flag ? 1.0f : 0.0f);
    ((global ulong2 *)answers)[2] = (ulong2)(hit.entity, 0ul);
}

kernel void rays(QUERY) {
    bool hits = bcl_any_hit_in(world, layers, ORIGIN, DIRECTION, LIMIT);
    answer(answers, bcl_cast_ray_in(world, layers, ORIGIN, DIRECTION, LIMIT), hits);
}

kernel void spheres(QUERY) {
    answer(answers, bcl_cast_sphere_in(world, layers, ORIGIN, RADIUS, DIRECTION, LIMIT), false);
}

kernel void points(QUERY) { answer(answers, bcl_closest_point_in(world, layers, ORIGIN, LIMIT), false); }

kernel void slides(QUERY) {
    bcl_slide slide = bcl_move_and_slide_in(world, layers, ORIGIN, RADIUS, DIRECTION);
    answer(answers, (bcl_hit){.point = slide.position, .normal = slide.normal, .entity = slide.entity}, false);
}

kernel void samples(QUERY, global const bcl_flow_field *field) {
    bcl_flow flow = bcl_sample_flow(field, world, ORIGIN);
    answer(answers, (bcl_hit){.normal = flow.direction, .distance = flow.distance}, false);
}
