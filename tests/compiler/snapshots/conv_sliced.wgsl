// conv 1x8x8x8 in tiles of 1x4x1x1, over 1x1x16 in 4 slices
// node Conv_0

@group(0) @binding(0) var<storage, read> activations: array<vec4f>;
@group(0) @binding(1) var<storage, read> weights: array<vec4f>;
@group(0) @binding(2) var<storage, read> source2: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(4) var<uniform> rt_parameters: rt_Parameters;

struct rt_Parameters {
  p0: i32,
  p1: i32,
}

var<workgroup> partials: array<vec4f, 64>;

fn rt_opaque4(x: vec4f) -> vec4f { return bitcast<vec4f>(bitcast<vec4i>(x) ^ vec4i(rt_parameters.p1)); }

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32) {
  let rt_groupX = i32(rt_group.x);
  let rt_thread = i32(rt_index & 63u);
  let workgroupIndex = rt_parameters.p0 + rt_groupX;
  let n0 = rt_thread & 15;
  let tile = workgroupIndex * 16 + n0;
  var sum0 = vec4f(0.0);
  let n1 = rt_thread >> 4u;
  let activations_0 = activations[n1 * 64 + (tile & 63)];
  let n2 = tile >> 6u;
  let weights_0 = weights[n2 * 4 + n1];
  sum0 += activations_0.x * weights_0;
  let weights_1 = weights[n2 * 4 + n1 + 8];
  sum0 += activations_0.y * weights_1;
  let weights_2 = weights[n2 * 4 + n1 + 16];
  sum0 += activations_0.z * weights_2;
  let weights_3 = weights[n2 * 4 + n1 + 24];
  sum0 += activations_0.w * weights_3;
  let total0 = sum0;
  partials[rt_thread] = total0;
  workgroupBarrier();
  let combined = partials[n0] + partials[n0 + 16] + partials[n0 + 32] + partials[n0 + 48];
  let source2_0 = source2[n2];
  let v0 = rt_opaque4(combined) + source2_0;
  if (n1 < 1) {
    result[tile] = v0;
  }
}
