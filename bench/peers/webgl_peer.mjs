#!/usr/bin/env node
// Runs a model directory on a WebGL peer in headless Chromium and prints one JSON line.
//
//   node webgl_peer.mjs ort|ort-packed|tfjs CASE [--model FILE.onnx] [--trace FILE.c] [--first-only]
//
// --model replaces the CASE's own model; --first-only stops at the first result.
// With --trace it also writes the peer's GL calls as C, and its tensors as FILE.c.data, for replay.c.
import { createWriteStream, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import onnxProto from 'onnx-proto';
import { chromium } from 'playwright-core';
import { getLaunchOptions } from '../../web/tools/chromium_options.js';

const { positionals: [peer, caseDirectory], values: { trace: traceFile, model, 'first-only': firstOnly } } = parseArgs({
  allowPositionals: true,
  options: { trace: { type: 'string' }, model: { type: 'string' }, 'first-only': { type: 'boolean' } },
});
if (!caseDirectory || !['ort', 'ort-packed', 'tfjs'].includes(peer)) {
  console.error('usage: webgl_peer.mjs ort|ort-packed|tfjs CASE [--model FILE.onnx] [--trace FILE.c] [--first-only]');
  process.exit(2);
}
const { ModelProto, TensorProto } = onnxProto.onnx;
/** @type {(path: string) => URL} */
const resolveUrl = (path) => new URL(path, import.meta.url);
const files = new Map(/** @type {[string, string | Buffer][]} */ ([
  ['/', ['peer', 'record', 'page', 'tfjs_graph'].map((name) => `<script src="${name}.js"></script>`).join('')],
  ['/peer.js', readFileSync(resolveUrl(peer === 'tfjs'
    ? 'node_modules/@tensorflow/tfjs/dist/tf.min.js' : 'node_modules/onnxruntime-web/dist/ort.webgl.min.js'))],
  ['/record.js', traceFile ? readFileSync(resolveUrl('record.js')) : ''],
  ['/page.js', readFileSync(resolveUrl('page.js'))],
  ['/tfjs_graph.js', peer === 'tfjs' ? readFileSync(resolveUrl('tfjs_graph.js')) : ''],
  ['/model.onnx', readFileSync(model ?? join(caseDirectory, 'model.onnx'))],
]));

/** @type {(tensor: onnxProto.onnx.ITensorProto) => ServedTensor} */
function serveTensor(tensor) {
  const url = `/tensor${files.size}`;
  const { buffer } = new Uint8Array(tensor.rawData);
  files.set(url, Buffer.from(buffer));
  // Shapes, axes and bounds are needed as numbers, not as tensors.
  const numbers = tensor.dataType === TensorProto.DataType.INT64 ? Array.from(new BigInt64Array(buffer), Number)
    : tensor.dims.length ? undefined : Array.from(new Float32Array(buffer));
  return { name: tensor.name, dims: tensor.dims.map(Number), url, numbers };
}
/** @type {(a: onnxProto.onnx.IAttributeProto) => [string, unknown]} */
const parseAttribute = (a) => [a.name, a.t ? serveTensor(a.t) : a.ints.length ? a.ints.map(Number) : a.f || Number(a.i)];
/** @type {(name: string) => ServedTensor} */
const loadSample = (name) => serveTensor(TensorProto.decode(readFileSync(join(caseDirectory, 'test_data_set_0', name))));
const { graph } = ModelProto.decode(/** @type {Buffer} */ (files.get('/model.onnx')));
/** @type {Job} */
const job = {
  peer,
  firstOnly,
  inputs: graph.input.map((_, i) => loadSample(`input_${i}.pb`)),
  expected: loadSample('output_0.pb'),
  weights: graph.initializer.map(serveTensor),
  nodes: graph.node.map((n) => ({
    op: n.opType, inputs: n.input, outputs: n.output, attrs: Object.fromEntries(n.attribute.map(parseAttribute)),
  })),
};

const server = createServer((request, reply) => {
  if (request.url === '/trace-data') return request.pipe(createWriteStream(`${traceFile}.data`)).on('close', () => reply.end());
  if (request.url === '/') reply.setHeader('content-type', 'text/html');
  reply.end(files.get(request.url));
});
await new Promise((ready) => server.listen(0, '127.0.0.1').once('listening', ready));
const browser = await chromium.launch(getLaunchOptions());
const row = { peer, model: basename(caseDirectory) };
try {
  const page = await browser.newPage();
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  await page.goto(`http://127.0.0.1:${port}/`);
  const { trace, ...measurements } = await page.evaluate((j) => measurePeer(j), job);
  if (traceFile) writeFileSync(traceFile, trace);
  console.log(JSON.stringify({ ...row, ...measurements }));
} catch (error) {
  console.error(error.message.split('\n')[0].replace('page.evaluate: ', ''));
  process.exitCode = 1;
} finally {
  await browser.close();
  server.close();
}
