#version 300 es

// reduce 8x1 in tiles of 4x1, over 64
// node Softmax_0

precision highp float;
precision highp int;
precision highp sampler2DArray;

uniform sampler2DArray source0;
uniform int rt_never;
layout(location = 0) out vec4 result;

#define rt_read_source0(X, Y, LAYER) texelFetch(source0, ivec3(X, Y, LAYER), 0)

#define rt_infinity uintBitsToFloat(0x7f800000u)

float clampToMax(float a, float b) {
  return 0x7f800000 < (floatBitsToInt(a) & 0x7fffffff) ? a : min(a, b);
}

vec4 clampToMax4(vec4 a, vec4 b) {
  return vec4(clampToMax(a.x, b.x), clampToMax(a.y, b.y), clampToMax(a.z, b.z), clampToMax(a.w, b.w));
}

float computeMax(float a, float b) {
  return 0x7f800000 < (floatBitsToInt(a) & 0x7fffffff) ? a : 0x7f800000 < (floatBitsToInt(b) & 0x7fffffff) ? b :
      max(a, b);
}

vec4 computeMax4(vec4 a, vec4 b) {
  return vec4(computeMax(a.x, b.x), computeMax(a.y, b.y), computeMax(a.z, b.z), computeMax(a.w, b.w));
}

void main() {
  int tile = int(gl_FragCoord.y) * 2 + int(gl_FragCoord.x);
  vec4 runningMax0 = vec4(-rt_infinity);
  vec4 absSum0 = vec4(0.0);
  for (int k = 0; k < 4; k++) {
    vec4 source0_0 = rt_read_source0(k * 4, tile, 0);
    vec4 source0_1 = rt_read_source0(k * 4 + 16, tile, 0);
    vec4 source0_2 = rt_read_source0(k * 4 + 32, tile, 0);
    vec4 source0_3 = rt_read_source0(k * 4 + 48, tile, 0);
    vec4 v0 = vec4(source0_0.x, source0_1.x, source0_2.x, source0_3.x);
    runningMax0 = max(runningMax0, v0);
    absSum0 += abs(v0);
    vec4 v1 = vec4(source0_0.y, source0_1.y, source0_2.y, source0_3.y);
    runningMax0 = max(runningMax0, v1);
    absSum0 += abs(v1);
    vec4 v2 = vec4(source0_0.z, source0_1.z, source0_2.z, source0_3.z);
    runningMax0 = max(runningMax0, v2);
    absSum0 += abs(v2);
    vec4 v3 = vec4(source0_0.w, source0_1.w, source0_2.w, source0_3.w);
    runningMax0 = max(runningMax0, v3);
    absSum0 += abs(v3);
    vec4 source0_4 = rt_read_source0(k * 4 + 1, tile, 0);
    vec4 source0_5 = rt_read_source0(k * 4 + 17, tile, 0);
    vec4 source0_6 = rt_read_source0(k * 4 + 33, tile, 0);
    vec4 source0_7 = rt_read_source0(k * 4 + 49, tile, 0);
    vec4 v4 = vec4(source0_4.x, source0_5.x, source0_6.x, source0_7.x);
    runningMax0 = max(runningMax0, v4);
    absSum0 += abs(v4);
    vec4 v5 = vec4(source0_4.y, source0_5.y, source0_6.y, source0_7.y);
    runningMax0 = max(runningMax0, v5);
    absSum0 += abs(v5);
    vec4 v6 = vec4(source0_4.z, source0_5.z, source0_6.z, source0_7.z);
    runningMax0 = max(runningMax0, v6);
    absSum0 += abs(v6);
    vec4 v7 = vec4(source0_4.w, source0_5.w, source0_6.w, source0_7.w);
    runningMax0 = max(runningMax0, v7);
    absSum0 += abs(v7);
    vec4 source0_8 = rt_read_source0(k * 4 + 2, tile, 0);
    vec4 source0_9 = rt_read_source0(k * 4 + 18, tile, 0);
    vec4 source0_10 = rt_read_source0(k * 4 + 34, tile, 0);
    vec4 source0_11 = rt_read_source0(k * 4 + 50, tile, 0);
    vec4 v8 = vec4(source0_8.x, source0_9.x, source0_10.x, source0_11.x);
    runningMax0 = max(runningMax0, v8);
    absSum0 += abs(v8);
    vec4 v9 = vec4(source0_8.y, source0_9.y, source0_10.y, source0_11.y);
    runningMax0 = max(runningMax0, v9);
    absSum0 += abs(v9);
    vec4 v10 = vec4(source0_8.z, source0_9.z, source0_10.z, source0_11.z);
    runningMax0 = max(runningMax0, v10);
    absSum0 += abs(v10);
    vec4 v11 = vec4(source0_8.w, source0_9.w, source0_10.w, source0_11.w);
    runningMax0 = max(runningMax0, v11);
    absSum0 += abs(v11);
    vec4 source0_12 = rt_read_source0(k * 4 + 3, tile, 0);
    vec4 source0_13 = rt_read_source0(k * 4 + 19, tile, 0);
    vec4 source0_14 = rt_read_source0(k * 4 + 35, tile, 0);
    vec4 source0_15 = rt_read_source0(k * 4 + 51, tile, 0);
    vec4 v12 = vec4(source0_12.x, source0_13.x, source0_14.x, source0_15.x);
    runningMax0 = max(runningMax0, v12);
    absSum0 += abs(v12);
    vec4 v13 = vec4(source0_12.y, source0_13.y, source0_14.y, source0_15.y);
    runningMax0 = max(runningMax0, v13);
    absSum0 += abs(v13);
    vec4 v14 = vec4(source0_12.z, source0_13.z, source0_14.z, source0_15.z);
    runningMax0 = max(runningMax0, v14);
    absSum0 += abs(v14);
    vec4 v15 = vec4(source0_12.w, source0_13.w, source0_14.w, source0_15.w);
    runningMax0 = max(runningMax0, v15);
    absSum0 += abs(v15);
  }
  vec4 total0 = computeMax4(runningMax0, clampToMax4(absSum0, vec4(-rt_infinity)));
  result = total0;
  if (rt_never != 0) discard;
}
