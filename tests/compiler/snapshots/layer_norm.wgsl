// rows 8x64 in tiles of 1x4, over 64 in 16 slices
// node LayerNormalization_0

@group(0) @binding(0) var<storage, read> source0: array<vec4f>;
@group(0) @binding(1) var<storage, read> source1: array<vec4f>;
@group(0) @binding(2) var<storage, read> source2: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(4) var<uniform> rt_parameters: rt_Parameters;

struct rt_Parameters {
  p0: i32,
  p1: i32,
}

var<workgroup> partials: array<vec4f, 64>;
var<workgroup> partials1: array<vec4f, 64>;

fn rt_opaque(x: f32) -> f32 { return bitcast<f32>(bitcast<i32>(x) ^ i32(rt_parameters.p1)); }

fn rt_opaque4(x: vec4f) -> vec4f { return bitcast<vec4f>(bitcast<vec4i>(x) ^ vec4i(rt_parameters.p1)); }

fn rt_opaqueRight(x: f32) -> f32 { return bitcast<f32>(bitcast<i32>(x) + i32(rt_parameters.p1)); }

fn divide(a: f32, b: f32) -> f32 {
  let v0 = rt_opaque(select(1.0, 0.00390625, 1.329228e+36 < abs(b)));
  let v1 = rt_opaque(a * v0) / rt_opaqueRight(b * v0);
  let n0 = bitcast<u32>(v1);
  let n1 = (n0 >> 23u) & 255u;
  let n2 = bitcast<u32>(a);
  let n3 = bitcast<u32>(b);
  let n4 = (n3 & 0x7fffffu) | 0x800000u;
  let n5 = (((n2 & 0x7fffffu) | 0x800000u) << ((((n2 >> 23u) & 255u) + 150u - n1 - ((n3 >> 23u) & 255u)) & 31u)) -
      ((n0 & 0x7fffffu) | 0x800000u) * n4;
  let v2 = rt_opaque(f32(bitcast<i32>(n5))) / rt_opaqueRight(f32(bitcast<i32>(n4)));
  let v3 = select(v1, rt_opaque(v1) + rt_opaque(rt_opaque(v2) * 1.1920929e-07) * rt_opaque(bitcast<f32>(bitcast<i32>(v1) & -8388608)), n1 - 1u < 254u && rt_opaque(abs(v2)) < 4.0);
  return v3;
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32) {
  let rt_groupX = i32(rt_group.x);
  let rt_thread = i32(rt_index & 63u);
  let workgroupIndex = rt_parameters.p0 + rt_groupX;
  let n0 = rt_thread & 3;
  let tile = workgroupIndex * 4 + n0;
  var sum0 = vec4f(0.0);
  let n1 = rt_thread >> 2u;
  let source0_0 = source0[tile * 16 + n1];
  sum0 += source0_0.x;
  sum0 += source0_0.y;
  sum0 += source0_0.z;
  sum0 += source0_0.w;
  let total0 = sum0;
  partials[rt_thread] = total0;
  workgroupBarrier();
  let cond0 = n1 < 4;
  if (cond0) {
    let workItem = n1;
    let n2 = workItem * 4 + n0;
    partials[n2] = partials[n2] + partials[workItem * 4 + n0 + 16] + partials[workItem * 4 + n0 + 32] +
        partials[workItem * 4 + n0 + 48];
  }
  workgroupBarrier();
  let n3 = n0 + 4;
  let n4 = n0 + 8;
  let n5 = n0 + 12;
  let combined = partials[n0] + partials[n3] + partials[n4] + partials[n5];
  var sum0_2 = vec4f(0.0);
  let v0 = rt_opaqueRight(divide(rt_opaque(combined.x), 64.0));
  let v1 = rt_opaque(source0_0.x - v0);
  sum0_2 += v1 * v1;
  let v2 = rt_opaque(source0_0.y - v0);
  sum0_2 += v2 * v2;
  let v3 = rt_opaque(source0_0.z - v0);
  sum0_2 += v3 * v3;
  let v4 = rt_opaque(source0_0.w - v0);
  sum0_2 += v4 * v4;
  let total0_2 = sum0_2;
  partials1[rt_thread] = total0_2;
  workgroupBarrier();
  if (cond0) {
    let workItem_2 = n1;
    let n6 = workItem_2 * 4 + n0;
    partials1[n6] = partials1[n6] + partials1[workItem_2 * 4 + n0 + 16] + partials1[workItem_2 * 4 + n0 + 32] +
        partials1[workItem_2 * 4 + n0 + 48];
  }
  workgroupBarrier();
  let combined_2 = partials1[n0] + partials1[n3] + partials1[n4] + partials1[n5];
  let workItem_3 = n1;
  let n7 = tile * 16 + workItem_3;
  let source0_1 = source0[n7];
  let v5 = rt_opaque4(source0_1 - v0) * rt_opaque(1.0 / rt_opaque(sqrt(rt_opaque(rt_opaque(divide(rt_opaque(combined_2.x), 64.0)) + 1e-05))));
  let source1_0 = source1[n7];
  let source2_0 = source2[n7];
  result[n7] = rt_opaque4(v5) * source1_0 + source2_0;
}
