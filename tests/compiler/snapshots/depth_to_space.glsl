#version 300 es

// repack 128 in tiles of 4
// node DepthToSpace_0

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray source0;
uniform int rt_never;
layout(location = 0) out vec4 result;

#define rt_read_source0(X, Y, LAYER) texelFetch(source0, ivec3(X, Y, LAYER), 0)

void main() {
  int tile = int(gl_FragCoord.y) * 32 + int(gl_FragCoord.x);
  int n0 = (tile >> 1) & 1;
  int n1 = tile >> 2;
  vec4 source0_0 = rt_read_source0(n0 * 16 + n1, 0, 0);
  int n2 = tile & 1;
  int n3 = n2 * 2;
  vec4 source0_1 = rt_read_source0(n0 * 16 + n1 + 8, 0, 0);
  int n4 = n2 * 2 + 1;
  result = vec4(source0_0[n3], source0_1[n3], source0_0[n4], source0_1[n4]);
  if (rt_never != 0) discard;
}
