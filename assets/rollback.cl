// A swarm that each player pulls towards a point of their own. The kernels depend on nothing but their arguments,
// so a replay of a tick gives the same bytes.

#define PULL 3.0f
#define DRAG 0.5f
#define STIR 0.0001f
#define CALM 0.9f

// One work-item moves and ages one mote.
kernel void drift(global Mote *motes, global const float2 *wind, float4 magnets, float dt) {
    global Mote *mote = &motes[get_global_id(0)];
    float2 magnet = mote->player ? magnets.zw : magnets.xy;
    mote->velocity += (PULL * (magnet - mote->position) - DRAG * mote->velocity + *wind) * dt;
    mote->position += mote->velocity * dt;
    mote->seconds_left -= dt;
}

// One work-item adds the velocities of all motes to the wind. A sum of floats depends on their order, which a
// rollback keeps.
kernel void stir(global const Mote *motes, uint count, global float2 *wind) {
    float2 sum = 0;
    for (uint i = 0; i < count; i++) sum += motes[i].velocity;
    *wind = CALM * *wind + STIR * sum;
}
