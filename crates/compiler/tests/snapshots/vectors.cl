// Whole vectors move as one element, and a struct that holds pointers leaves no trace.
typedef struct {
    global float4 *positions;
    global const float4 *velocities;
} Bodies;

void move(const Bodies *bodies, size_t index, float dt) { bodies->positions[index] += bodies->velocities[index] * dt; }

kernel void step_all(global float4 *positions, global const float4 *velocities, float dt) {
    Bodies bodies = {positions, velocities};
    move(&bodies, get_global_id(0), dt);
}
