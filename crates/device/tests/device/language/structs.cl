#include "check.h"

typedef struct { char tag; float3 position; short counts[3]; } Item;
typedef struct __attribute__((packed)) { char tag; int value; long wide; } Packed;
typedef struct Node { struct Node *next; int value; } Node;
typedef struct { int values[100]; char last; } Large;
typedef struct { int x, y; } Point;
enum Colour { RED = -1, GREEN, BLUE = GREEN + 5 };

constant Item ITEMS[2] = {{'a', (float3)(1, 2, 3) / 2, {4, 5}}, [1].counts[2] = -6};

Point flipped(Point point) {
    point = (Point){point.y, point.x};
    return point;
}

Point larger(Point left, Point right) {
    if (left.x > right.x) return left;
    return right;
}

TEST(layout_and_initializers) {
    CHECK(sizeof(Item) == 48 && sizeof(Packed) == 13 && sizeof(Large) == 404 && BLUE == 5);
    CHECK(ITEMS[one - 1].position.z == 1.5f && ITEMS[one].counts[2] == -6 && ITEMS[0].counts[2 * one] == 0);
    for (int round = 0; round < 2 * one; round++) {
        int grid[2][3] = {{one}, 4, 5}, sparse[90] = {[80] = 8, 9};
        CHECK(grid[0][1] == 0 && grid[1][one] == 5 && sparse[81 * one] == 9 && sparse[one] == 0);
        grid[0][one] = sparse[one] = 7;
    }
    union { float real; uint bits; uchar bytes[4]; struct { short low, high; }; } pun = {one};
    pun.bytes[0] = 2;
    CHECK(pun.bits == 0x3f800002 && pun.high == 0x3f80);
}

TEST(copies) {
    Point p = {one, 2}, q = flipped(p), r;
    CHECK(p.x == 1 && q.x == 2 && q.y == 1 && flipped(flipped(q)).y == 1);
    r = p = one ? larger(flipped(q), flipped(p)) : p;
    CHECK(r.x == 2 && p.y == 1 && (r = *(global Point *)(a + 6)).y == 7);
    global Large *large = (global Large *)a;
    Large copy = large[one];
    copy.values[one]++;
    *(global Large *)b = copy;
    CHECK(b[0] == 101 && b[1] == 103 && b[99] == 200 && b[100] == 201 && b[101] == 101 && a[102] == 102);
}

TEST(packed_fields) {
    global Packed *packed = (global Packed *)a;
    packed[one] = (Packed){1, 0x05040302, -1};
    packed[one].wide -= 0x100;
    CHECK(a[3] == 0x03020103 && a[4] == (int)0xfeff0504 && a[6] == 0xffff && a[7] == 7);
    Packed copy = packed[one];
    CHECK(copy.value == 0x05040302 && copy.wide == -0x101);
}

TEST(linked_nodes) {
    Node nodes[4], *head = 0;
    for (int i = 0; i < 4 * one; i++) {
        nodes[i] = (Node){head, i + 1};
        head = nodes + i;
    }
    int digits = 0;
    for (Node *node = head; node; node = node->next) digits = 10 * digits + node->value;
    CHECK(digits == 4321);
}
