#version 300 es

// conv 1x8x8x8 in tiles of 1x4x1x1, over 3x3x1
// node Conv_0

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray activations;
uniform sampler2DArray weights;
uniform sampler2DArray source2;
uniform int rt_never;
uniform int rt_parameters[1];
layout(location = 0) out vec4 result;

#define rt_opaque(X) intBitsToFloat(floatBitsToInt(X) ^ rt_parameters[0])
#define rt_read_activations(X, Y, LAYER) texelFetch(activations, ivec3(X, Y, LAYER), 0)
#define rt_read_source2(X, Y, LAYER) texelFetch(source2, ivec3(X, Y, LAYER), 0)
#define rt_read_weights(X, Y, LAYER) texelFetch(weights, ivec3(X, Y, LAYER), 0)

void main() {
  int rowGroup = int(gl_FragCoord.y) >> 1;
  int tile = (int(gl_FragCoord.y) & 1) * 32 + int(gl_FragCoord.x);
  vec4 sum0 = vec4(0.0);
  int n0 = tile >> 3;
  bool cond0 = 1 <= n0;
  int n1 = tile & 7;
  bool cond1 = 1 <= n1;
  int n2 = tile + 23;
  vec4 activations_0 = rt_read_activations(n2 & 31, rowGroup * 2 + (n2 >> 5) - 1, 0);
  vec4 weights_0 = rt_read_weights(0, rowGroup, 0);
  sum0 += (cond0 && cond1 ? activations_0 : vec4(0.0)) * weights_0;
  int n3 = tile + 24;
  vec4 activations_1 = rt_read_activations(n3 & 31, rowGroup * 2 + (n3 >> 5) - 1, 0);
  vec4 weights_1 = rt_read_weights(1, rowGroup, 0);
  sum0 += (cond0 ? activations_1 : vec4(0.0)) * weights_1;
  bool cond2 = n1 < 7;
  int n4 = tile + 25;
  vec4 activations_2 = rt_read_activations(n4 & 31, rowGroup * 2 + (n4 >> 5) - 1, 0);
  vec4 weights_2 = rt_read_weights(2, rowGroup, 0);
  sum0 += (cond0 && cond2 ? activations_2 : vec4(0.0)) * weights_2;
  int n5 = tile + 31;
  vec4 activations_3 = rt_read_activations(n5 & 31, rowGroup * 2 + (n5 >> 5) - 1, 0);
  vec4 weights_3 = rt_read_weights(3, rowGroup, 0);
  sum0 += (cond1 ? activations_3 : vec4(0.0)) * weights_3;
  vec4 activations_4 = rt_read_activations(tile & 31, rowGroup * 2 + (tile >> 5), 0);
  vec4 weights_4 = rt_read_weights(4, rowGroup, 0);
  sum0 += activations_4 * weights_4;
  int n6 = tile + 1;
  vec4 activations_5 = rt_read_activations(n6 & 31, rowGroup * 2 + (n6 >> 5), 0);
  vec4 weights_5 = rt_read_weights(5, rowGroup, 0);
  sum0 += (cond2 ? activations_5 : vec4(0.0)) * weights_5;
  bool cond3 = n0 < 7;
  int n7 = tile + 7;
  vec4 activations_6 = rt_read_activations(n7 & 31, rowGroup * 2 + (n7 >> 5), 0);
  vec4 weights_6 = rt_read_weights(6, rowGroup, 0);
  sum0 += (cond3 && cond1 ? activations_6 : vec4(0.0)) * weights_6;
  int n8 = tile + 8;
  vec4 activations_7 = rt_read_activations(n8 & 31, rowGroup * 2 + (n8 >> 5), 0);
  vec4 weights_7 = rt_read_weights(7, rowGroup, 0);
  sum0 += (cond3 ? activations_7 : vec4(0.0)) * weights_7;
  int n9 = tile + 9;
  vec4 activations_8 = rt_read_activations(n9 & 31, rowGroup * 2 + (n9 >> 5), 0);
  vec4 weights_8 = rt_read_weights(8, rowGroup, 0);
  sum0 += (cond3 && cond2 ? activations_8 : vec4(0.0)) * weights_8;
  vec4 total0 = sum0;
  vec4 source2_0 = rt_read_source2(rowGroup, 0, 0);
  result = rt_opaque(total0) + source2_0;
  if (rt_never != 0) discard;
}
