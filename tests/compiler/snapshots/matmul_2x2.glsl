#version 300 es

// matmul 6x8 in tiles of 2x2, over 7
// node MatMul_0
// node Add_1
// node Relu_2

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray left;
uniform sampler2DArray right;
uniform sampler2DArray source2;
uniform int rt_never;
uniform int rt_parameters[1];
layout(location = 0) out vec4 result;

#define rt_opaque(X) intBitsToFloat(floatBitsToInt(X) ^ rt_parameters[0])
#define rt_read_left(X, Y, LAYER) texelFetch(left, ivec3(X, Y, LAYER), 0)
#define rt_read_right(X, Y, LAYER) texelFetch(right, ivec3(X, Y, LAYER), 0)
#define rt_read_source2(X, Y, LAYER) texelFetch(source2, ivec3(X, Y, LAYER), 0)

float clampToMin(float a, float b) {
  return 0x7f800000 < (floatBitsToInt(a) & 0x7fffffff) ? a : max(a, b);
}

vec4 clampToMin4(vec4 a, vec4 b) {
  return vec4(clampToMin(a.x, b.x), clampToMin(a.y, b.y), clampToMin(a.z, b.z), clampToMin(a.w, b.w));
}

void main() {
  int tile = int(gl_FragCoord.y) * 4 + int(gl_FragCoord.x);
  vec4 sum0 = vec4(0.0);
  int n0 = tile % 3;
  int n2 = tile / 3;
  for (int k = 0; k < 4; k++) {
    int n1 = k * 3 + n0;
    vec4 left_0 = rt_read_left(n1 & 3, n1 >> 2, 0);
    vec4 right_0 = rt_read_right(k, n2, 0);
    sum0 += left_0.xxzz * right_0.xyxy;
    bool cond0 = k < 3;
    sum0 += (cond0 ? left_0.yyww : vec4(0.0)) * (cond0 ? right_0.zwzw : vec4(0.0));
  }
  vec4 total0 = sum0;
  vec4 source2_0 = rt_read_source2(tile / 6, 0, 0);
  int n3 = n2 & 1;
  float v0 = source2_0[n3 * 2];
  float v1 = source2_0[n3 * 2 + 1];
  result = clampToMin4(rt_opaque(total0) + vec4(v0, v1, v0, v1), vec4(0.0));
  if (rt_never != 0) discard;
}
