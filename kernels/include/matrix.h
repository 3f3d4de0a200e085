// Matrices with the layout and conventions of Bevy's `Mat3` and `Mat4`: stored column by column,
// and applied to column vectors. Both can be kernel arguments or buffer elements.
//
// Names with a double underscore are private.

#ifndef BCL_MATRIX_H
#define BCL_MATRIX_H

#include <bevy_opencl/quat.h>

// A function that returns a struct and is not inlined can keep an intrinsic that Oclgrind rejects.
#define BCL__INLINE static inline __attribute__((always_inline))

// 36 bytes. Row r of column c is `m[3 * c + r]`.
typedef struct {
    float m[9];
} bcl_mat3;

// 64 bytes. The alignment comes from `float4`, as PoCL misplaces an argument that gets it from an
// attribute.
typedef struct {
    float4 cols[4];
} bcl_mat4;

BCL__INLINE bcl_mat3 bcl_mat3_from_cols(float3 x, float3 y, float3 z) {
    bcl_mat3 a = {{x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z}};
    return a;
}

BCL__INLINE float3 bcl_mat3_col(bcl_mat3 a, int c) {
    return (float3)(a.m[3 * c], a.m[3 * c + 1], a.m[3 * c + 2]);
}

BCL__INLINE float3 bcl_mat3_row(bcl_mat3 a, int r) {
    return (float3)(a.m[r], a.m[3 + r], a.m[6 + r]);
}

BCL__INLINE bcl_mat3 bcl_mat3_from_diagonal(float3 d) {
    bcl_mat3 a = {{d.x, 0.0f, 0.0f, 0.0f, d.y, 0.0f, 0.0f, 0.0f, d.z}};
    return a;
}

BCL__INLINE bcl_mat3 bcl_mat3_identity(void) { return bcl_mat3_from_diagonal((float3)(1.0f)); }

// The matrix that rotates as the unit quaternion `q` does.
BCL__INLINE bcl_mat3 bcl_mat3_from_quat(bcl_quat q) {
    return bcl_mat3_from_cols(bcl_quat_mul_vec3(q, (float3)(1.0f, 0.0f, 0.0f)),
                              bcl_quat_mul_vec3(q, (float3)(0.0f, 1.0f, 0.0f)),
                              bcl_quat_mul_vec3(q, (float3)(0.0f, 0.0f, 1.0f)));
}

BCL__INLINE bcl_mat3 bcl_mat3_add(bcl_mat3 a, bcl_mat3 b) {
    for (int i = 0; i < 9; i++) a.m[i] += b.m[i];
    return a;
}

BCL__INLINE bcl_mat3 bcl_mat3_mul_scalar(bcl_mat3 a, float s) {
    for (int i = 0; i < 9; i++) a.m[i] *= s;
    return a;
}

BCL__INLINE float3 bcl_mat3_mul_vec3(bcl_mat3 a, float3 v) {
    return bcl_mat3_col(a, 0) * v.x + bcl_mat3_col(a, 1) * v.y + bcl_mat3_col(a, 2) * v.z;
}

// The transform `b` followed by the transform `a`.
BCL__INLINE bcl_mat3 bcl_mat3_mul(bcl_mat3 a, bcl_mat3 b) {
    return bcl_mat3_from_cols(bcl_mat3_mul_vec3(a, bcl_mat3_col(b, 0)),
                              bcl_mat3_mul_vec3(a, bcl_mat3_col(b, 1)),
                              bcl_mat3_mul_vec3(a, bcl_mat3_col(b, 2)));
}

BCL__INLINE bcl_mat3 bcl_mat3_transpose(bcl_mat3 a) {
    return bcl_mat3_from_cols(bcl_mat3_row(a, 0), bcl_mat3_row(a, 1), bcl_mat3_row(a, 2));
}

BCL__INLINE float bcl_mat3_determinant(bcl_mat3 a) {
    return dot(bcl_mat3_col(a, 0), cross(bcl_mat3_col(a, 1), bcl_mat3_col(a, 2)));
}

// The inverse times the determinant, which exists even where the inverse does not.
BCL__INLINE bcl_mat3 bcl_mat3_adjugate(bcl_mat3 a) {
    float3 x = bcl_mat3_row(a, 0), y = bcl_mat3_row(a, 1), z = bcl_mat3_row(a, 2);
    return bcl_mat3_from_cols(cross(y, z), cross(z, x), cross(x, y));
}

// Not finite if the determinant is zero.
BCL__INLINE bcl_mat3 bcl_mat3_inverse(bcl_mat3 a) {
    return bcl_mat3_mul_scalar(bcl_mat3_adjugate(a), 1.0f / bcl_mat3_determinant(a));
}

BCL__INLINE bcl_mat4 bcl_mat4_from_cols(float4 x, float4 y, float4 z, float4 w) {
    bcl_mat4 a = {{x, y, z, w}};
    return a;
}

BCL__INLINE float4 bcl_mat4_col(bcl_mat4 a, int c) { return a.cols[c]; }

BCL__INLINE float4 bcl_mat4_row(bcl_mat4 a, int r) {
    const float *m = (const float *)a.cols;
    return (float4)(m[r], m[4 + r], m[8 + r], m[12 + r]);
}

BCL__INLINE bcl_mat4 bcl_mat4_from_diagonal(float4 d) {
    return bcl_mat4_from_cols((float4)(d.x, 0.0f, 0.0f, 0.0f), (float4)(0.0f, d.y, 0.0f, 0.0f),
                              (float4)(0.0f, 0.0f, d.z, 0.0f), (float4)(0.0f, 0.0f, 0.0f, d.w));
}

BCL__INLINE bcl_mat4 bcl_mat4_identity(void) { return bcl_mat4_from_diagonal((float4)(1.0f)); }

// Scales, then rotates, then translates, as a `Transform` does.
BCL__INLINE bcl_mat4 bcl_mat4_from_scale_rotation_translation(float3 scale, bcl_quat rotation,
                                                              float3 translation) {
    bcl_mat3 axes = bcl_mat3_from_quat(rotation);
    return bcl_mat4_from_cols((float4)(bcl_mat3_col(axes, 0) * scale.x, 0.0f),
                              (float4)(bcl_mat3_col(axes, 1) * scale.y, 0.0f),
                              (float4)(bcl_mat3_col(axes, 2) * scale.z, 0.0f),
                              (float4)(translation, 1.0f));
}

// The upper left corner of `a`.
BCL__INLINE bcl_mat3 bcl_mat3_from_mat4(bcl_mat4 a) {
    return bcl_mat3_from_cols(a.cols[0].xyz, a.cols[1].xyz, a.cols[2].xyz);
}

BCL__INLINE bcl_mat4 bcl_mat4_add(bcl_mat4 a, bcl_mat4 b) {
    for (int c = 0; c < 4; c++) a.cols[c] += b.cols[c];
    return a;
}

BCL__INLINE bcl_mat4 bcl_mat4_mul_scalar(bcl_mat4 a, float s) {
    for (int c = 0; c < 4; c++) a.cols[c] *= s;
    return a;
}

BCL__INLINE float4 bcl_mat4_mul_vec4(bcl_mat4 a, float4 v) {
    return a.cols[0] * v.x + a.cols[1] * v.y + a.cols[2] * v.z + a.cols[3] * v.w;
}

// The transform `b` followed by the transform `a`.
BCL__INLINE bcl_mat4 bcl_mat4_mul(bcl_mat4 a, bcl_mat4 b) {
    return bcl_mat4_from_cols(bcl_mat4_mul_vec4(a, b.cols[0]), bcl_mat4_mul_vec4(a, b.cols[1]),
                              bcl_mat4_mul_vec4(a, b.cols[2]), bcl_mat4_mul_vec4(a, b.cols[3]));
}

// Applies an affine transform to a position.
BCL__INLINE float3 bcl_mat4_transform_point3(bcl_mat4 a, float3 point) {
    return bcl_mat4_mul_vec4(a, (float4)(point, 1.0f)).xyz;
}

// Applies an affine transform to a direction, which translation does not affect.
BCL__INLINE float3 bcl_mat4_transform_vector3(bcl_mat4 a, float3 direction) {
    return bcl_mat3_mul_vec3(bcl_mat3_from_mat4(a), direction);
}

// Applies a projection to a position, and divides by the resulting `w`.
BCL__INLINE float3 bcl_mat4_project_point3(bcl_mat4 a, float3 point) {
    float4 projected = bcl_mat4_mul_vec4(a, (float4)(point, 1.0f));
    return projected.xyz / projected.w;
}

BCL__INLINE bcl_mat4 bcl_mat4_transpose(bcl_mat4 a) {
    return bcl_mat4_from_cols(bcl_mat4_row(a, 0), bcl_mat4_row(a, 1), bcl_mat4_row(a, 2),
                              bcl_mat4_row(a, 3));
}

// The cofactors of the first row of a matrix whose other rows are `a`, `b` and `c`.
BCL__INLINE float4 bcl__cofactors(float4 a, float4 b, float4 c) {
    return (float4)(dot(a.yzw, cross(b.yzw, c.yzw)), -dot(a.xzw, cross(b.xzw, c.xzw)),
                    dot(a.xyw, cross(b.xyw, c.xyw)), -dot(a.xyz, cross(b.xyz, c.xyz)));
}

BCL__INLINE float bcl_mat4_determinant(bcl_mat4 a) {
    return dot(bcl_mat4_row(a, 0),
               bcl__cofactors(bcl_mat4_row(a, 1), bcl_mat4_row(a, 2), bcl_mat4_row(a, 3)));
}

// The inverse times the determinant, which exists even where the inverse does not.
BCL__INLINE bcl_mat4 bcl_mat4_adjugate(bcl_mat4 a) {
    float4 x = bcl_mat4_row(a, 0), y = bcl_mat4_row(a, 1);
    float4 z = bcl_mat4_row(a, 2), w = bcl_mat4_row(a, 3);
    return bcl_mat4_from_cols(bcl__cofactors(y, z, w), -bcl__cofactors(x, z, w),
                              bcl__cofactors(x, y, w), -bcl__cofactors(x, y, z));
}

// Not finite if the determinant is zero.
BCL__INLINE bcl_mat4 bcl_mat4_inverse(bcl_mat4 a) {
    return bcl_mat4_mul_scalar(bcl_mat4_adjugate(a), 1.0f / bcl_mat4_determinant(a));
}

#endif
