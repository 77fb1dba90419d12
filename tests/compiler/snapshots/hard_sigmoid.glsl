#version 300 es

// map 24 in tiles of 4
// node HardSigmoid_0

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray source0;
uniform int rt_never;
layout(location = 0) out vec4 result;

#define rt_read_source0(X, Y, LAYER) texelFetch(source0, ivec3(X, Y, LAYER), 0)

float clampToRange(float a, float b, float c) {
  return 0x7f800000 < (floatBitsToInt(a) & 0x7fffffff) ? a : min(max(a, b), c);
}

vec4 clampToRange4(vec4 a, vec4 b, vec4 c) {
  return vec4(clampToRange(a.x, b.x, c.x), clampToRange(a.y, b.y, c.y), clampToRange(a.z, b.z, c.z),
      clampToRange(a.w, b.w, c.w));
}

void main() {
  int tile = int(gl_FragCoord.y) * 6 + int(gl_FragCoord.x);
  vec4 source0_0 = rt_read_source0(tile, 0, 0);
  result = clampToRange4(source0_0 * 0.2 + 0.5, vec4(0.0), vec4(1.0));
  if (rt_never != 0) discard;
}
