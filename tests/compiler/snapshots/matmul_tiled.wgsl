// matmul 6x8 in tiles of 2x8, over 7
// node MatMul_0
// node Add_1
// node Relu_2

@group(0) @binding(0) var<storage, read> left: array<vec4f>;
@group(0) @binding(1) var<storage, read> right: array<vec4f>;
@group(0) @binding(2) var<storage, read> source2: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(4) var<uniform> rt_parameters: rt_Parameters;

struct rt_Parameters {
  p0: i32,
  p1: i32,
}

fn rt_opaque4(x: vec4f) -> vec4f { return bitcast<vec4f>(bitcast<vec4i>(x) ^ vec4i(rt_parameters.p1)); }

fn clampToMin(a: f32, b: f32) -> f32 {
  return select(max(a, b), a, 0x7f800000 < (bitcast<i32>(a) & 0x7fffffff));
}

fn clampToMin4(a: vec4f, b: vec4f) -> vec4f {
  return vec4f(clampToMin(a.x, b.x), clampToMin(a.y, b.y), clampToMin(a.z, b.z), clampToMin(a.w, b.w));
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32) {
  let rt_thread = i32(rt_index & 63u);
  let tile = min(rt_thread, 2);
  var sum0 = vec4f(0.0);
  var sum1 = vec4f(0.0);
  var sum2 = vec4f(0.0);
  var sum3 = vec4f(0.0);
  let left_0 = left[tile * 2];
  let right_0 = right[0];
  sum0 += left_0.x * right_0;
  let right_1 = right[2];
  sum1 += left_0.x * right_1;
  let left_1 = left[tile * 2 + 1];
  sum2 += left_1.x * right_0;
  sum3 += left_1.x * right_1;
  let right_2 = right[4];
  sum0 += left_0.y * right_2;
  let right_3 = right[6];
  sum1 += left_0.y * right_3;
  sum2 += left_1.y * right_2;
  sum3 += left_1.y * right_3;
  let right_4 = right[8];
  sum0 += left_0.z * right_4;
  let right_5 = right[10];
  sum1 += left_0.z * right_5;
  sum2 += left_1.z * right_4;
  sum3 += left_1.z * right_5;
  let right_6 = right[12];
  sum0 += left_0.w * right_6;
  let right_7 = right[14];
  sum1 += left_0.w * right_7;
  sum2 += left_1.w * right_6;
  sum3 += left_1.w * right_7;
  let left_2 = left[tile * 2 + 6];
  let right_8 = right[1];
  sum0 += left_2.x * right_8;
  let right_9 = right[3];
  sum1 += left_2.x * right_9;
  let left_3 = left[tile * 2 + 7];
  sum2 += left_3.x * right_8;
  sum3 += left_3.x * right_9;
  let right_10 = right[5];
  sum0 += left_2.y * right_10;
  let right_11 = right[7];
  sum1 += left_2.y * right_11;
  sum2 += left_3.y * right_10;
  sum3 += left_3.y * right_11;
  let right_12 = right[9];
  sum0 += left_2.z * right_12;
  let right_13 = right[11];
  sum1 += left_2.z * right_13;
  sum2 += left_3.z * right_12;
  sum3 += left_3.z * right_13;
  let total0 = sum0;
  let total1 = sum1;
  let total2 = sum2;
  let total3 = sum3;
  let source2_0 = source2[0];
  let v0 = clampToMin4(rt_opaque4(total0) + source2_0, vec4f(0.0));
  let source2_1 = source2[1];
  let v1 = clampToMin4(rt_opaque4(total1) + source2_1, vec4f(0.0));
  let n0 = tile + 3;
  let v2 = clampToMin4(rt_opaque4(total2) + source2_0, vec4f(0.0));
  let n1 = tile + 6;
  let v3 = clampToMin4(rt_opaque4(total3) + source2_1, vec4f(0.0));
  let n2 = tile + 9;
  if (rt_thread < 3) {
    result[tile] = v0;
    result[n0] = v1;
    result[n1] = v2;
    result[n2] = v3;
  }
}
