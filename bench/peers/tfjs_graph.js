// TensorFlow.js reads no ONNX, so the graph is rebuilt as a careful port would be: channels last, with biases and
// activations fused. A value is { tensor, order }, where the tensor's axis i is ONNX's axis order[i]; data is moved
// only when an operator needs another order.
/* exported openTfjs */
const NHWC = [0, 2, 3, 1];
/** @type {(count: number, start?: number) => number[]} */
const range = (count, start = 0) => Array.from({ length: count }, (_, i) => start + i);
/** @type {(tensor: Tensor) => Value} */
const wrapTensor = (tensor) => ({ tensor, order: range(tensor.rank) });
/** @type {(tensor: Tensor) => Value} */
const wrapChannelsLast = (tensor) => ({ tensor, order: NHWC });
/** @type {(value: Value) => number[]} */
const getShape = ({ tensor, order }) => order.map((_, axis) => tensor.shape[order.indexOf(axis)]);
/** @type {(axis: number, rank: number) => number} */
const normalizeAxis = (axis, rank) => (axis < 0 ? axis + rank : axis);
/** @type {(value: Value, axis: number) => number} */
const getStoredAxis = ({ order }, axis) => order.indexOf(normalizeAxis(axis, order.length));
/** @type {(value: Value, change: (tensor: Tensor) => Tensor) => Value} */
const mapTensor = (value, change) => ({ tensor: change(value.tensor), order: value.order });

// The value's tensor with its axes in `order`, which may name leading axes that broadcasting adds.
/** @type {(value: Value, order?: number[]) => Tensor} */
function arrangeAxes(value, order = range(value.order.length)) {
  if (value.arrangements?.has(String(order))) return value.arrangements.get(String(order));
  const added = order.length - value.order.length;
  const stored = [...range(added), ...value.order.map((axis) => axis + added)];
  const shape = [...Array(added).fill(1), ...value.tensor.shape];
  const permutation = order.map((axis) => stored.indexOf(axis));
  const moves = permutation.filter((from) => shape[from] > 1).some((from, i, all) => from < all[i - 1]);
  const tensor = moves ? value.tensor.reshape(shape).transpose(permutation)
    : value.tensor.reshape(permutation.map((from) => shape[from]));
  value.arrangements?.set(String(order), tf.keep(tensor));
  return tensor;
}

// Splits and merges axes without moving data, so that a channel shuffle stays channels-last.
/** @type {(value: Value, requested: number[]) => Value} */
function reshapeValue(value, requested) {
  const from = getShape(value);
  const to = tf.util.inferFromImplicitShape(requested.map((size, i) => size || from[i]), value.tensor.size);
  const groups = [];
  for (let i = 0, j = 0; i < from.length || j < to.length;) {
    /** @type {{ from: number[], to: number[] }} */
    const group = { from: [], to: [] };
    let before = 1, after = 1;
    do {
      if (i < from.length && (j === to.length || before < after || !group.from.length)) {
        group.from.push(i);
        before *= from[i++];
      } else {
        group.to.push(j);
        after *= to[j++];
      }
    } while (before !== after || (!group.to.length && j < to.length));
    groups.push(group);
  }
  /** @type {(group: { from: number[] }) => number} */
  const getFirstStoredAxis = (group) => Math.min(from.length, ...group.from.map((axis) => getStoredAxis(value, axis)));
  groups.sort((a, b) => getFirstStoredAxis(a) - getFirstStoredAxis(b));
  const order = groups.flatMap((group) => group.to);
  return { tensor: arrangeAxes(value, groups.flatMap((group) => group.from)).reshape(order.map((axis) => to[axis])), order };
}

/** @type {(value: Value, axis: number, start: number, end: number) => Value} */
function sliceValue(value, axis, start, end) {
  const stored = getStoredAxis(value, axis), extent = value.tensor.shape[stored];
  const [begin, stop] = [start, end].map((i) => Math.max(0, Math.min(normalizeAxis(i, extent), extent)));
  /** @type {(hit: number, miss: number) => number[]} */
  const along = (hit, miss) => value.order.map((_, i) => (i === stored ? hit : miss));
  return mapTensor(value, (x) => x.slice(along(begin, 0), along(stop - begin, -1)));
}

/** @type {(value: Value, axes: number[]) => Value} */
function squeezeValue(value, axes) {
  const dropped = axes.map((axis) => normalizeAxis(axis, value.order.length));
  const kept = value.order.filter((axis) => !dropped.includes(axis));
  return {
    tensor: value.tensor.squeeze(dropped.map((axis) => getStoredAxis(value, axis))),
    order: kept.map((axis) => kept.filter((other) => other < axis).length),
  };
}

/** @type {(value: Value, axes: number[], keepDims: boolean) => Value} */
function mean(value, axes, keepDims) {
  const result = mapTensor(value, (x) => x.mean(axes.map((axis) => getStoredAxis(value, axis)), true));
  return keepDims ? result : squeezeValue(result, axes);
}

/** @type {(apply: (x: Tensor, attrs: GraphNode['attrs']) => Tensor) => Operator} */
const makeUnary = (apply) => ([x], node) => mapTensor(x, (tensor) => apply(tensor, node.attrs));

/** @type {(apply: (x: Tensor, y: Tensor) => Tensor) => Operator} */
const makeBinary = (apply) => ([a, b]) => {
  const rank = Math.max(a.order.length, b.order.length);
  const [{ order }] = [a, b].filter((v) => v.order.length === rank).sort((u, v) => v.tensor.size - u.tensor.size);
  const [x, y] = [a, b].map((v) => (v.tensor.rank ? arrangeAxes(v, order) : v.tensor));
  return { tensor: apply(x, y), order };
};

/** @type {(attrs: GraphNode['attrs']) => { pad: any, dimRoundingMode?: 'ceil' | 'floor' }} */
function getPadding({ pads = [0, 0, 0, 0], ceil_mode: ceil }) {
  if (pads.some((/** @type {number} */ pad) => pad !== pads[0])) return { pad: [[0, 0], [pads[0], pads[2]], [pads[1], pads[3]], [0, 0]] };
  return pads[0] || ceil ? { pad: pads[0], dimRoundingMode: ceil ? 'ceil' : 'floor' } : { pad: 'valid' };
}

/** @type {(pool: typeof tf.maxPool) => Operator} */
const makePooling = (pool) => ([x], { attrs }) => {
  const { pad, dimRoundingMode } = getPadding(attrs);
  return wrapChannelsLast(pool(arrangeAxes(x, NHWC), attrs.kernel_shape, attrs.strides, pad, dimRoundingMode));
};

/** @type {(a: Value, b: Value, bias: Value, transposeB: boolean, fused: FusedActivation) => Value} */
function multiplyMatrices(a, b, bias, transposeB, fused) {
  const rank = b.order.length;
  const swapped = [...range(rank - 2), rank - 1, rank - 2];
  const isSwapped = String(b.order) === String(swapped);
  return wrapTensor(tf.fused.matMul({
    a: arrangeAxes(a), b: isSwapped ? b.tensor : arrangeAxes(b), transposeB: isSwapped !== transposeB, bias: bias?.tensor, ...fused,
  }));
}

/** @type {Record<string, Operator>} */
const OPERATORS = {
  Conv([x, weight, bias], { attrs, fused }) {
    const depthwise = attrs.group > 1;
    if (depthwise && attrs.group !== getShape(weight)[0]) throw new Error('TensorFlow.js has no grouped convolution');
    return wrapChannelsLast((depthwise ? tf.fused.depthwiseConv2d : tf.fused.conv2d)({
      x: arrangeAxes(x, NHWC), filter: arrangeAxes(weight, depthwise ? [2, 3, 0, 1] : [2, 3, 1, 0]), bias: bias?.tensor,
      strides: attrs.strides, dilations: attrs.dilations, ...getPadding(attrs), ...fused,
    }));
  },
  ConvTranspose([x, weight, bias], { attrs }) {
    const [batch, , ...sides] = getShape(x);
    const grown = sides.map((side, i) => (side - 1) * attrs.strides[i] + attrs.kernel_shape[i] - 2 * attrs.pads[i]);
    const y = tf.conv2dTranspose(arrangeAxes(x, NHWC), arrangeAxes(weight, [2, 3, 1, 0]),
      [batch, grown[0], grown[1], getShape(weight)[1]], attrs.strides, attrs.pads[0] || 'valid');
    return wrapChannelsLast(bias ? y.add(bias.tensor) : y);
  },
  MatMul: ([a, b, bias], { fused }) => multiplyMatrices(a, b, bias, false, fused),
  Gemm: ([a, b, bias], { attrs, fused }) => multiplyMatrices(a, b, bias, Boolean(attrs.transB), fused),
  MaxPool: makePooling(tf.maxPool),
  AveragePool: makePooling(tf.avgPool),
  GlobalAveragePool: ([x]) => mean(x, [2, 3], true),
  ReduceMean: ([x], { attrs }) => mean(x, attrs.axes, attrs.keepdims ?? 1),
  BatchNormalization: ([x, scale, offset, average, variance], { attrs }) => wrapChannelsLast(
    tf.batchNorm(arrangeAxes(x, NHWC), average.tensor, variance.tensor, offset.tensor, scale.tensor, attrs.epsilon)),
  LayerNormalization([x, scale, offset], { attrs }) {
    const rows = arrangeAxes(x), centred = rows.sub(rows.mean(-1, true));
    return wrapTensor(centred.mul(centred.square().mean(-1, true).add(attrs.epsilon).rsqrt()).mul(scale.tensor).add(offset.tensor));
  },
  Softmax: ([x]) => wrapTensor(arrangeAxes(x).softmax()),
  Add: makeBinary(tf.add),
  Sub: makeBinary(tf.sub),
  Mul: makeBinary(tf.mul),
  Div: makeBinary(tf.div),
  Relu: makeUnary((x) => x.relu()),
  Sigmoid: makeUnary((x) => x.sigmoid()),
  Tanh: makeUnary((x) => x.tanh()),
  Erf: makeUnary((x) => x.erf()),
  LeakyRelu: makeUnary((x, { alpha = 0.01 }) => x.leakyRelu(alpha)),
  HardSigmoid: makeUnary((x, { alpha = 0.2, beta = 0.5 }) => x.mul(alpha).add(beta).clipByValue(0, 1)),
  Clip: ([x, low, high]) => mapTensor(x, (t) => t.clipByValue(low?.numbers[0] ?? -Infinity, high?.numbers[0] ?? Infinity)),
  Concat(values, { attrs }) {
    const lead = values.find((value) => !value.arrangements);
    return mapTensor(lead, () => tf.concat(values.map((value) => arrangeAxes(value, lead.order)), getStoredAxis(lead, attrs.axis)));
  },
  Transpose: ([x], { attrs }) => ({ tensor: x.tensor, order: x.order.map((axis) => attrs.perm.indexOf(axis)) }),
  Reshape: ([x, shape]) => reshapeValue(x, shape.numbers),
  Flatten: ([x]) => reshapeValue(x, [0, -1]),
  Squeeze: ([x, axes]) => squeezeValue(x, axes.numbers),
  Slice: ([x, starts, ends, axes]) => axes.numbers.reduce((v, axis, i) => sliceValue(v, axis, starts.numbers[i], ends.numbers[i]), x),
  Gather: ([x, { numbers: [index] }], { attrs: { axis = 0 } }) => squeezeValue(sliceValue(x, axis, index, index + 1 || Infinity), [axis]),
  Split([x, sizes], { attrs }) {
    return tf.split(x.tensor, sizes.numbers, getStoredAxis(x, attrs.axis ?? 0)).map((tensor) => ({ tensor, order: x.order }));
  },
  // TensorFlow.js has the DCR order only, which equals CRD for one output channel.
  DepthToSpace: ([x], { attrs }) => wrapChannelsLast(tf.depthToSpace(arrangeAxes(x, NHWC), attrs.blocksize)),
};

/** @type {(node: GraphNode, constants: Record<string, Value>) => FusedActivation | undefined} */
function findFusableActivation({ op, inputs, attrs }, constants) {
  if (op === 'Relu') return { activation: 'relu' };
  if (op === 'Sigmoid') return { activation: 'sigmoid' };
  if (op === 'LeakyRelu') return { activation: 'leakyrelu', leakyreluAlpha: attrs.alpha ?? 0.01 };
  const [low, high] = inputs.slice(1).map((name) => constants[name]?.numbers?.[0]);
  return op === 'Clip' && low === 0 && high === 6 ? { activation: 'relu6' } : undefined;
}

// Moves each bias and activation into the MatMul or Conv of which it is the only consumer.
/** @type {(nodes: GraphNode[], constants: Record<string, Value>) => GraphNode[]} */
function fuseEpilogues(nodes, constants) {
  const consumers = Object.groupBy(nodes.flatMap((node) => node.inputs), (name) => name);
  /** @type {Record<string, GraphNode>} */
  const producers = {};
  return nodes.filter((node) => {
    const source = node.inputs.find((name) => producers[name] && !producers[name].fused && consumers[name].length === 1);
    const producer = producers[source];
    const bias = node.op === 'Add' && node.inputs.find((name) => constants[name]?.order.length === 1);
    const activation = findFusableActivation(node, constants);
    if (bias && producer?.op === 'MatMul' && producer.inputs.length === 2) producer.inputs.push(bias);
    else if (activation && producer) producer.fused = activation;
    else {
      if (['Conv', 'MatMul', 'Gemm'].includes(node.op)) producers[node.outputs[0]] = node;
      return true;
    }
    producer.outputs = node.outputs;
    producers[node.outputs[0]] = producer;
    return false;
  });
}

/** @type {(job: Job) => Promise<Runner>} */
async function openTfjs(job) {
  const missing = job.nodes.find((node) => !OPERATORS[node.op]);
  if (missing) throw new Error(`this harness does not rebuild ${missing.op} for TensorFlow.js`);
  await tf.setBackend('webgl');
  /** @type {Record<string, Value>} */
  const constants = {};
  for (const { name, dims, url, numbers } of job.weights) {
    const tensor = tf.tensor(numbers ?? await fetchFloats({ url }), dims);
    constants[name] = { ...wrapTensor(tensor), numbers, arrangements: new Map() };
  }
  const nodes = fuseEpilogues(job.nodes, constants);
  return async (data) => {
    const output = tf.tidy(() => {
      const values = { ...constants };
      job.inputs.forEach(({ name, dims }, i) => { values[name] = wrapTensor(tf.tensor(data[i], dims)); });
      for (const node of nodes) {
        const results = [OPERATORS[node.op](node.inputs.map((name) => values[name]), node)].flat();
        node.outputs.forEach((name, i) => { values[name] = results[i]; });
      }
      return arrangeAxes(values.output);
    });
    const result = /** @type {Float32Array} */ (output.dataSync());
    output.dispose();
    return result;
  };
}
