// The browser half of webgl_peer.mjs. A timed run is upload, inference and readback.
/* exported measurePeer */
/** @type {(t: { url: string }) => Promise<Float32Array>} */
const fetchFloats = async (t) => new Float32Array(await (await fetch(t.url)).arrayBuffer());

/** @type {(job: Job) => Promise<Runner>} */
async function openOrt(job) {
  ort.env.webgl.pack = job.peer === 'ort-packed';
  const session = await ort.InferenceSession.create('/model.onnx', { executionProviders: ['webgl'] });
  return async (data) => {
    const feeds = Object.fromEntries(job.inputs.map((t, i) => [t.name, new ort.Tensor('float32', data[i], t.dims)]));
    return /** @type {Float32Array} */ ((await session.run(feeds)).output.data);
  };
}

/** @type {(job: Job) => Promise<Measurement>} */
async function measurePeer(job) {
  const probe = document.createElement('canvas').getContext('webgl2');
  const renderer = probe.getParameter(probe.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
  const data = await Promise.all(job.inputs.map(fetchFloats));
  const expected = await fetchFloats(job.expected);
  window.recorder?.start();
  const startTime = performance.now();
  const run = await (job.peer === 'tfjs' ? openTfjs(job) : openOrt(job));
  const actual = await run(data);
  const firstMs = performance.now() - startTime;
  /** @type {(values: Float32Array) => number} */
  const sumSquares = (values) => values.reduce((sum, value) => sum + value * value, 0);
  const relativeError = Math.sqrt(sumSquares(expected.map((e, i) => e - actual[i])) / sumSquares(expected));
  if (job.firstOnly) return { renderer, relativeError, firstMs };
  await run(data);
  const times = [];
  while (times.length < (window.recorder ? 1 : 5)) {
    window.recorder?.beginFrame();
    const start = performance.now();
    await run(data);
    times.push(performance.now() - start);
  }
  const medianMs = times.sort((a, b) => a - b)[times.length >> 1];
  const recording = window.recorder && { samples: window.recorder.samples(actual), trace: await window.recorder.source() };
  return { renderer, relativeError, firstMs, medianMs, ...recording };
}
