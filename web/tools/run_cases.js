// For drive_browser.js: runs the cases that cases.json lists, which browser_cases.py writes. A timed run is upload,
// inference and readback.

/** @typedef {{ name: string, type: string, shape: number[], file: string }} StoredTensor */

/** Runs in the page. @param {{ directory: string, inputs: StoredTensor[], outputs: StoredTensor[], runCount: number }} job */
async function runCase({ directory, inputs, outputs, runCount }) {
  /** @type {typeof import('../texelrt.js')} */
  const { Session } = await import(`${location.origin}/texelrt.js`);
  /** @type {(tensor: StoredTensor) => Promise<[string, import('../texelrt.js').Tensor]>} */
  const fetchTensor = async ({ name, type, shape, file }) => {
    const View = type === 'int64' ? BigInt64Array : type === 'float32' ? Float32Array : Float64Array;
    return [name, { data: new View(await (await fetch(file)).arrayBuffer()), shape }];
  };
  const feeds = Object.fromEntries(await Promise.all(inputs.map(fetchTensor)));
  const expected = await Promise.all(outputs.map(fetchTensor));
  const startTime = performance.now();
  let session;
  try {
    session = await Session.load(directory);
    const actual = session.run(feeds);
    const firstMs = performance.now() - startTime;
    let relativeError = 0;
    for (const [name, { data, shape }] of expected) {
      if (`${actual[name].shape}` !== `${shape}`) return { error: `'${name}' has shape [${actual[name].shape}], not [${shape}]` };
      let [errorSum, referenceSum] = [0, 0];
      for (let index = 0; index < data.length; ++index) {
        const [value, reference] = [Number(actual[name].data[index]), Number(data[index])];
        if (!Object.is(value, reference)) errorSum += (value - reference) ** 2;
        if (Number.isFinite(reference)) referenceSum += reference ** 2;
      }
      relativeError = Math.max(relativeError, Math.sqrt(errorSum / (referenceSum || 1)));
    }
    if (!Number.isFinite(relativeError)) return { error: 'an output has an unexpected NaN or infinity' };
    const times = [];
    for (let index = 0; runCount > 0 && index <= runCount; ++index) {
      const start = performance.now();
      session.run(feeds);
      if (index > 0) times.push(performance.now() - start);
    }
    return { relativeError, firstMs, medianMs: times.sort((a, b) => a - b)[times.length >> 1] };
  } catch (error) {
    return { error: /** @type {Error} */ (error).message };
  } finally {
    session?.dispose();
    session?.gl.getExtension('WEBGL_lose_context').loseContext();
  }
}

/** @param {import('playwright-core').Page} page */
export default async function runCases(page, runCount = '0') {
  const results = [];
  for (const entry of await page.evaluate(async () => (await fetch('cases.json')).json())) {
    results.push({ directory: entry.directory, ...await page.evaluate(runCase, { ...entry, runCount: Number(runCount) }) });
  }
  return results;
}
