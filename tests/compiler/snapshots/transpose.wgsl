// transpose 720 in tiles of 4
// node Transpose_0

@group(0) @binding(0) var<storage, read> source0: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@group(0) @binding(2) var<uniform> rt_parameters: rt_Parameters;

struct rt_Parameters {
  p0: i32,
}

var<workgroup> tile: array<f32, 272>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32) {
  let rt_groupX = i32(rt_group.x);
  let rt_thread = i32(rt_index & 63u);
  let workgroupIndex = rt_parameters.p0 + rt_groupX;
  let n0 = workgroupIndex / 3;
  let n1 = rt_thread >> 4u;
  let n2 = workgroupIndex % 3;
  let n3 = rt_thread & 15;
  let source0_0 = source0[n0 * 576 + n1 * 36 + n2 * 16 + n3];
  tile[n1 * 17 + n3] = source0_0;
  let source0_1 = source0[n0 * 576 + n1 * 36 + n2 * 16 + n3 + 144];
  tile[n1 * 17 + n3 + 68] = source0_1;
  let source0_2 = source0[n0 * 576 + n1 * 36 + n2 * 16 + n3 + 288];
  tile[n1 * 17 + n3 + 136] = source0_2;
  let source0_3 = source0[n0 * 576 + n1 * 36 + n2 * 16 + n3 + 432];
  tile[n1 * 17 + n3 + 204] = source0_3;
  workgroupBarrier();
  let cond0 = n0 * 16 + n3 < 20;
  let n4 = n3 * 17 + n1;
  let n5 = n2 * 320 + n1 * 20 + n0 * 16 + n3;
  if (cond0) {
    result[n5] = tile[n4];
  }
  let n6 = n2 * 16 + n1;
  let n7 = n3 * 17 + n1 + 4;
  let n8 = n2 * 320 + n1 * 20 + n0 * 16 + n3 + 80;
  if (cond0 && n6 < 32) {
    result[n8] = tile[n7];
  }
  let n9 = n3 * 17 + n1 + 8;
  let n10 = n2 * 320 + n1 * 20 + n0 * 16 + n3 + 160;
  if (cond0 && n6 < 28) {
    result[n10] = tile[n9];
  }
  let n11 = n3 * 17 + n1 + 12;
  let n12 = n2 * 320 + n1 * 20 + n0 * 16 + n3 + 240;
  if (cond0 && n6 < 24) {
    result[n12] = tile[n11];
  }
}
