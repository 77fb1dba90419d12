#version 300 es

// conv 1x8x8x8 in tiles of 1x8x1x2, over 1x1x16, uniform weights
// node Conv_0

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray activations;
layout(std140) uniform rt_block { vec4 weights[32]; };
uniform sampler2DArray source2;
uniform int rt_never;
uniform int rt_parameters[1];
layout(location = 0) out vec4 result[4];

#define rt_opaque(X) intBitsToFloat(floatBitsToInt(X) ^ rt_parameters[0])
#define rt_read_activations(X, Y, LAYER) texelFetch(activations, ivec3(X, Y, LAYER), 0)
#define rt_read_source2(X, Y, LAYER) texelFetch(source2, ivec3(X, Y, LAYER), 0)

void main() {
  int tile = int(gl_FragCoord.y) * 16 + int(gl_FragCoord.x);
  vec4 sum0 = vec4(0.0);
  vec4 sum1 = vec4(0.0);
  vec4 sum2 = vec4(0.0);
  vec4 sum3 = vec4(0.0);
  int n0 = tile >> 1;
  int n1 = tile & 1;
  int n2 = n1 * 2;
  int n3 = n1 * 2 + 1;
  for (int k = 0; k < 4; k++) {
    vec4 activations_0 = rt_read_activations(n0, k, n2);
    vec4 weights_0 = weights[k * 8];
    sum0 += activations_0.x * weights_0;
    vec4 activations_1 = rt_read_activations(n0, k, n3);
    sum1 += activations_1.x * weights_0;
    vec4 weights_1 = weights[k * 8 + 4];
    sum2 += activations_0.x * weights_1;
    sum3 += activations_1.x * weights_1;
    vec4 weights_2 = weights[k * 8 + 1];
    sum0 += activations_0.y * weights_2;
    sum1 += activations_1.y * weights_2;
    vec4 weights_3 = weights[k * 8 + 5];
    sum2 += activations_0.y * weights_3;
    sum3 += activations_1.y * weights_3;
    vec4 weights_4 = weights[k * 8 + 2];
    sum0 += activations_0.z * weights_4;
    sum1 += activations_1.z * weights_4;
    vec4 weights_5 = weights[k * 8 + 6];
    sum2 += activations_0.z * weights_5;
    sum3 += activations_1.z * weights_5;
    vec4 weights_6 = weights[k * 8 + 3];
    sum0 += activations_0.w * weights_6;
    sum1 += activations_1.w * weights_6;
    vec4 weights_7 = weights[k * 8 + 7];
    sum2 += activations_0.w * weights_7;
    sum3 += activations_1.w * weights_7;
  }
  vec4 total0 = sum0;
  vec4 total1 = sum1;
  vec4 total2 = sum2;
  vec4 total3 = sum3;
  vec4 source2_0 = rt_read_source2(0, 0, 0);
  result[0] = rt_opaque(total0) + source2_0;
  result[1] = rt_opaque(total1) + source2_0;
  vec4 source2_1 = rt_read_source2(1, 0, 0);
  result[2] = rt_opaque(total2) + source2_1;
  result[3] = rt_opaque(total3) + source2_1;
  if (rt_never != 0) discard;
}
