// What the rules of GL sharing need from GL itself.
#ifndef DOUBLE_GL_H
#define DOUBLE_GL_H

#include "double.h"

enum {
    GL_TEXTURE_2D = 0x0DE1,
    GL_TEXTURE_3D = 0x806F,
    GL_TEXTURE_2D_ARRAY = 0x8C1A,
    GL_RENDERBUFFER = 0x8D41,
    // The target of a view of a buffer.
    GL_ARRAY_BUFFER = 0x8892,
};

// A GL object, or one level of one face of it. A buffer is one row of one-byte pixels.
typedef struct {
    u32 target, name;
    int level;
    u32 format;
    size_t size[3];
} GlShape;

Ptr current_gl_context(void);
// Fills in the format and size. It is false if there is no such object, or if it has no storage.
bool describe_gl_object(GlShape *shape);
// Copies the whole object to or from `host`, and leaves GL's state as it was.
void copy_gl_object(const GlShape *shape, size_t pixel_bytes, char *host, bool to_gl);

#endif
