// map 24 in tiles of 4
// node Celu_0

@group(0) @binding(0) var<storage, read> source0: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
@group(0) @binding(2) var<uniform> rt_parameters: rt_Parameters;

struct rt_Parameters {
  p0: i32,
  p1: i32,
}

fn rt_opaque(x: f32) -> f32 { return bitcast<f32>(bitcast<i32>(x) ^ i32(rt_parameters.p1)); }

fn rt_opaque4(x: vec4f) -> vec4f { return bitcast<vec4f>(bitcast<vec4i>(x) ^ vec4i(rt_parameters.p1)); }

fn isNegative(a: f32) -> bool {
  return bitcast<u32>(a) - 0x80000001u < 0x7f800000u;
}

fn computeExpm1(a: f32) -> f32 {
  let v0 = (((((0.0001984127 * a + 0.0013888889) * a + 0.008333334) * a + 0.041666668) * a + 0.16666667) * a +
      0.5) * a + 1.0;
  return select(rt_opaque(exp(a)) - 1.0, a * v0, abs(a) < 0.35);
}

fn computeExpm14(a: vec4f) -> vec4f {
  return vec4f(computeExpm1(a.x), computeExpm1(a.y), computeExpm1(a.z), computeExpm1(a.w));
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32) {
  let rt_thread = i32(rt_index & 63u);
  let tile = min(rt_thread, 5);
  let source0_0 = source0[tile];
  let v0 = rt_opaque4(computeExpm14(rt_opaque4(source0_0 * 0.5))) * 2.0;
  let v1 = vec4f(select(source0_0.x, v0.x, isNegative(source0_0.x)), select(source0_0.y, v0.y, isNegative(source0_0.y)),
      select(source0_0.z, v0.z, isNegative(source0_0.z)), select(source0_0.w, v0.w, isNegative(source0_0.w)));
  if (rt_thread < 6) {
    result[tile] = v1;
  }
}
