#version 300 es

// matmul 6x8 in tiles of 2x8, over 7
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
layout(location = 0) out vec4 result[4];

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
  vec4 sum1 = vec4(0.0);
  vec4 sum2 = vec4(0.0);
  vec4 sum3 = vec4(0.0);
  int n0 = tile * 2;
  vec4 left_0 = rt_read_left(n0, 0, 0);
  vec4 right_0 = rt_read_right(0, 0, 0);
  sum0 += left_0.x * right_0;
  vec4 right_1 = rt_read_right(0, 0, 1);
  sum1 += left_0.x * right_1;
  int n1 = tile * 2 + 1;
  vec4 left_1 = rt_read_left(n1, 0, 0);
  sum2 += left_1.x * right_0;
  sum3 += left_1.x * right_1;
  vec4 right_2 = rt_read_right(0, 0, 2);
  sum0 += left_0.y * right_2;
  vec4 right_3 = rt_read_right(0, 0, 3);
  sum1 += left_0.y * right_3;
  sum2 += left_1.y * right_2;
  sum3 += left_1.y * right_3;
  vec4 right_4 = rt_read_right(0, 0, 4);
  sum0 += left_0.z * right_4;
  vec4 right_5 = rt_read_right(0, 0, 5);
  sum1 += left_0.z * right_5;
  sum2 += left_1.z * right_4;
  sum3 += left_1.z * right_5;
  vec4 right_6 = rt_read_right(0, 0, 6);
  sum0 += left_0.w * right_6;
  vec4 right_7 = rt_read_right(0, 0, 7);
  sum1 += left_0.w * right_7;
  sum2 += left_1.w * right_6;
  sum3 += left_1.w * right_7;
  vec4 left_2 = rt_read_left(n0, 1, 0);
  vec4 right_8 = rt_read_right(1, 0, 0);
  sum0 += left_2.x * right_8;
  vec4 right_9 = rt_read_right(1, 0, 1);
  sum1 += left_2.x * right_9;
  vec4 left_3 = rt_read_left(n1, 1, 0);
  sum2 += left_3.x * right_8;
  sum3 += left_3.x * right_9;
  vec4 right_10 = rt_read_right(1, 0, 2);
  sum0 += left_2.y * right_10;
  vec4 right_11 = rt_read_right(1, 0, 3);
  sum1 += left_2.y * right_11;
  sum2 += left_3.y * right_10;
  sum3 += left_3.y * right_11;
  vec4 right_12 = rt_read_right(1, 0, 4);
  sum0 += left_2.z * right_12;
  vec4 right_13 = rt_read_right(1, 0, 5);
  sum1 += left_2.z * right_13;
  sum2 += left_3.z * right_12;
  sum3 += left_3.z * right_13;
  vec4 total0 = sum0;
  vec4 total1 = sum1;
  vec4 total2 = sum2;
  vec4 total3 = sum3;
  vec4 source2_0 = rt_read_source2(0, 0, 0);
  result[0] = clampToMin4(rt_opaque(total0) + source2_0, vec4(0.0));
  vec4 source2_1 = rt_read_source2(1, 0, 0);
  result[1] = clampToMin4(rt_opaque(total1) + source2_1, vec4(0.0));
  result[2] = clampToMin4(rt_opaque(total2) + source2_0, vec4(0.0));
  result[3] = clampToMin4(rt_opaque(total3) + source2_1, vec4(0.0));
  if (rt_never != 0) discard;
}
