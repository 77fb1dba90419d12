// Runs a `gl` export of texelrt in WebGL2. docs/export.md describes the manifest that this module replays.

/**
 * @typedef {Float32Array | Float64Array | Int8Array | Int16Array | Int32Array | BigInt64Array | Uint8Array
 *   | Uint8ClampedArray | Uint16Array | Uint32Array | BigUint64Array} TypedArray
 * @typedef {{ data: TypedArray, shape: number[] }} Tensor
 * @typedef {object} ImageInput Channel c becomes (pixel[c] - mean[c]) / std[c], where white is 1, or 255 for an integer
 *   tensor. An image is stretched to the input's fixed size, if it has one.
 * @property {CanvasImageSource} [image]
 * @property {WebGLTexture} [texture] A color-renderable 2-D texture of the session's context, with `width` and `height`.
 * @property {number} [width]
 * @property {number} [height]
 * @property {boolean} [flipY] The tensor's first row is the texture's last.
 * @property {number[]} [mean]
 * @property {number[]} [std]
 * @typedef {{ name: string, type: string, shape: { size?: number, name?: string }[] }} ValueInfo
 * @typedef {Record<string, any>} Entry An object of the manifest.
 * @typedef {(extent: number | string) => number} Extents
 * @typedef {{ format: string, width: number, height: number, layers: number }} TextureSpec
 * @typedef {TextureSpec & { handle: WebGLTexture, framebuffers: Map<string, WebGLFramebuffer> }} Texture
 * @typedef {{ y: number, height: number, firstLayer: number, blockOffset: number, parameters: number[] }} Draw
 * @typedef {{ handle: WebGLProgram, parameters: WebGLUniformLocation, texelSizes: WebGLUniformLocation }} Program
 */

const FORMAT_VERSION = 1;
const VERTEX_SHADER = `#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.5, 1.0); }`;

const GL = globalThis.WebGL2RenderingContext;
/** @type {Record<string, { internal: number, layout: number, type: number, View: any, texelBytes: number }>} */
const FORMATS = {
  float32: { internal: GL?.RGBA32F, layout: GL?.RGBA, type: GL?.FLOAT, View: Float32Array, texelBytes: 16 },
  bits32: { internal: GL?.RGBA32UI, layout: GL?.RGBA_INTEGER, type: GL?.UNSIGNED_INT, View: Uint32Array, texelBytes: 16 },
  float16: { internal: GL?.RGBA16F, layout: GL?.RGBA, type: GL?.HALF_FLOAT, View: Uint16Array, texelBytes: 8 },
  bits16: { internal: GL?.RG32UI, layout: GL?.RG_INTEGER, type: GL?.UNSIGNED_INT, View: Uint32Array, texelBytes: 8 },
};
/** @type {Record<string, any>} */
const ARRAY_TYPES = {
  float32: Float32Array, float16: Float32Array, float64: Float64Array, int8: Int8Array, int16: Int16Array,
  int32: Int32Array, int64: BigInt64Array, uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array,
  uint64: BigUint64Array, bool: Uint8Array,
};

/** @type {(message: string) => never} */
const fail = (message) => { throw new Error(message); };
/** @type {(shape: number[]) => number} */
const countElements = (shape) => shape.reduce((count, size) => count * size, 1);
/** @type {(type: string) => boolean} */
const isFloat = (type) => type.includes('float');
/** @type {(type: string) => any} */
const getArrayType = (type) => ARRAY_TYPES[type] ?? fail(`the WebGL2 runner has no tensors of type ${type}`);

/** Returns `values` itself if it is already an array of `type`. @type {(values: any, type: string) => TypedArray} */
function convertArray(values, type) {
  const View = getArrayType(type);
  if (values instanceof View) return values;
  if (type.endsWith('int64')) return View.from(values, BigInt);
  return typeof values[0] === 'bigint' ? View.from(values, Number) : new View(values);
}

// Scalar expressions: the extents of a plan, and its few host steps. An integer is a BigInt, and a float a Number.

/** @type {(a: bigint, b: bigint) => bigint} */
const floorDivide = (a, b) => (b === 0n ? 0n : a / b - BigInt(a % b !== 0n && a < 0n !== b < 0n));
/** @type {Record<string, (...values: any[]) => any>} */
const SCALAR_OPS = {
  add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b, neg: (a) => -a,
  abs: (a) => (a < 0 ? -a : a), min: (a, b) => (a !== a || a < b ? a : b), max: (a, b) => (a !== a || a > b ? a : b),
  reciprocal: (a) => 1 / a, floor: Math.floor, ceil: Math.ceil, trunc: Math.trunc, sqrt: Math.sqrt,
  round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  floorDiv: floorDivide, floorMod: (a, b) => a - floorDivide(a, b) * b, truncDiv: (a, b) => (b === 0n ? 0n : a / b),
  bitAnd: (a, b) => a & b, bitOr: (a, b) => a | b, bitXor: (a, b) => a ^ b, bitNot: (a) => ~a,
  shiftLeft: (a, b) => a << (b & 63n), shiftRight: (a, b) => a >> (b & 63n),
  less: (a, b) => a < b, lessEqual: (a, b) => a <= b, equal: (a, b) => a === b, isNaN: (a) => a !== a,
  and: (a, b) => a && b, or: (a, b) => a || b, not: (a) => !a, select: (condition, a, b) => (condition ? a : b),
  cast: (a) => a, retype: (a) => a,
};

/** Rounds or wraps `value` to `type`. @type {(value: any, type: string) => any} */
function narrowScalar(value, type) {
  if (isFloat(type)) return type === 'float64' ? Number(value) : Math.fround(Number(value));
  if (type === 'bool') return BigInt(Number(value) !== 0);
  const integer = BigInt(typeof value === 'number' ? (Number.isFinite(value) ? Math.trunc(value) : 0) : value);
  const bitWidth = Number(type.replace(/\D/g, ''));
  return type.startsWith('u') ? BigInt.asUintN(bitWidth, integer) : BigInt.asIntN(bitWidth, integer);
}

/** @type {(op: string, type: string, values: any[]) => any} */
function applyScalarOp(op, type, values) {
  if (!Object.hasOwn(SCALAR_OPS, op)) fail(`the WebGL2 runner cannot compute '${op}' on the host`);
  const result = narrowScalar(SCALAR_OPS[op](...values), type);
  return op === 'cast' && type === 'float16' ? Math.f16round(result) : result;
}

// The manifest represents a float by the bits of its float64.
/** @type {(bits: bigint, type: string) => any} */
const decodeScalar = (bits, type) => (isFloat(type) ? new Float64Array(BigInt64Array.of(bits).buffer)[0] : bits);
/** @type {(value: any) => bigint} */
const encodeScalar = (value) => (typeof value === 'number' ? new BigInt64Array(Float64Array.of(value).buffer)[0] : value);

/** Returns null if a guard fails. @type {(plan: Entry, variables: number[]) => ((extent: any) => bigint) | null} */
function evaluateExtents(plan, variables) {
  /** @type {bigint[]} */
  const results = [];
  /** @type {(extent: any) => bigint} */
  const resolve = (extent) => (extent[0] === '$' ? results[extent.slice(1)] : BigInt(extent));
  for (const { kind, op, type = 'int64', operandType = 'int64', operands } of plan.extents) {
    /** @type {bigint[]} */
    const values = operands.map(resolve);
    if (kind === 'variable') results.push(BigInt(variables[operands[0]]));
    else if (kind === 'sum') results.push(values.reduce((a, b) => a + b));
    else if (kind === 'product') results.push(values.reduce((a, b) => a * b));
    else if (kind === 'ceilLog2') results.push(BigInt(values[0] <= 1n ? 0 : (values[0] - 1n).toString(2).length));
    else {
      const scalars = values.map((bits, i) => decodeScalar(bits, op === 'select' && i === 0 ? 'bool' : operandType));
      results.push(encodeScalar(applyScalarOp(op, type, scalars)));
    }
  }
  for (const guard of plan.guards) {
    const [left, right] = [resolve(guard.left), resolve(guard.right)];
    const outcomes = { '==': left === right, '!=': left !== right, '<': left < right, '<=': left <= right };
    if (!outcomes[/** @type {keyof typeof outcomes} */ (guard.relation)]) return null;
  }
  return resolve;
}

/** @type {(definition: Entry, inputs: Tensor[], resolve: (extent: any) => bigint) => Tensor} */
function computeHostTensor({ type, shape: extents, reduced = [], combiner = 'sum', body }, inputs, resolve) {
  /** @type {number[]} */
  const space = [...extents, ...reduced].map((extent) => Number(resolve(extent)));
  const shape = space.slice(0, extents.length);
  const termCount = countElements(space.slice(extents.length));
  /** @type {(position: number) => any} */
  const computeTerm = (position) => {
    /** @type {any[]} */
    const results = [];
    for (const { op, type = 'int64', slot = 0, value = 0, arguments: indices = [], coefficients } of body) {
      /** @type {any[]} */
      const values = indices.map((/** @type {number} */ index) => results[index]);
      if (op === 'literal' || op === 'extent') results.push(decodeScalar(resolve(value), type));
      else if (op === 'index') results.push(BigInt(Math.floor(position / countElements(space.slice(slot + 1))) % space[slot]));
      else if (op === 'linear') results.push(values.reduce((sum, x, i) => sum + x * BigInt(coefficients[i]), resolve(value)));
      else if (op === 'load') {
        const { data, shape } = inputs[slot];
        results.push(narrowScalar(data[values.reduce((flat, x, i) => flat * shape[i] + Number(x), 0)] ?? 0, type));
      } else results.push(applyScalarOp(op, type, values));
    }
    return results.at(-1);
  };
  const combine = SCALAR_OPS[{ sum: 'add', product: 'mul' }[/** @type {string} */ (combiner)] ?? combiner];
  const identity = { sum: 0, product: 1, min: 1, max: 0 }[/** @type {string} */ (combiner)];
  const data = new (getArrayType(type))(countElements(shape));
  for (let index = 0; index < data.length; ++index) {
    let total = termCount > 0 ? computeTerm(index * termCount) : identity;
    for (let term = 1; term < termCount; ++term) total = combine(total, computeTerm(index * termCount + term));
    data[index] = type.endsWith('int64') ? narrowScalar(total, type) : Number(narrowScalar(total, type));
  }
  return { data, shape };
}

// Draws and memory.

/** @type {(kernel: Entry, evaluate: Extents, parameters: number[]) => Draw[]} */
function expandDraws({ grid }, evaluate, parameters) {
  const rowCount = evaluate(grid.rowCount);
  const groupRows = grid.layerGroupRows ?? rowCount;
  const blockRows = evaluate(grid.rowsPerBlock);
  const maxRows = evaluate(grid.maxRowsPerFlush);
  const draws = [];
  for (let y = 0; y < rowCount; y += draws.at(-1).height) {
    draws.push({
      y: y % groupRows,
      height: Math.min(rowCount - y, groupRows - (y % groupRows), blockRows - (y % blockRows), maxRows),
      firstLayer: Math.floor(y / groupRows) * (grid.layersPerGroup ?? 1),
      blockOffset: Math.floor(y / blockRows) * (grid.blockBytes ?? 0),
      parameters: grid.layerGroupRows ? parameters.with(0, y - (y % groupRows)) : parameters,
    });
  }
  return draws;
}

/** @type {(draws: Draw[], history: Entry, evaluate: Extents, sliceIndex: number) => Draw[]} */
function moveDrawsToSlice(draws, { shape, tiling, width, rowGroupPitch, layerGroupRows }, evaluate, sliceIndex) {
  const { components, tile, quadLanes, axisOrder, rowGroupAxes = 0 } = tiling;
  /** @type {(axis: number) => number} */
  const countTiles = (axis) => Math.ceil(evaluate(shape[axis]) / (components[axis] * tile[axis] * (quadLanes?.[axis] ?? 1)));
  const rowGroupCount = countElements(axisOrder.slice(0, rowGroupAxes).map(countTiles));
  const rowCount = (rowGroupCount * evaluate(rowGroupPitch) * (quadLanes ? 4 : 1)) / evaluate(width);
  const sliceStart = sliceIndex * Math.floor(rowCount / evaluate(shape[0]));
  const groupRows = layerGroupRows ?? rowCount;
  const moved = [];
  for (const draw of draws) {
    for (let y = draw.y; y < draw.y + draw.height; y += moved.at(-1).height) {
      const row = (sliceStart + y) % groupRows;
      moved.push({
        ...draw,
        y: row,
        height: Math.min(draw.y + draw.height - y, groupRows - row),
        firstLayer: Math.floor((sliceStart + y) / groupRows) * countElements(tile),
        parameters: draw.parameters.with(0, y - row),
      });
    }
  }
  return moved;
}

/** @type {(tensor: Entry, evaluate: Extents) => TextureSpec} */
function evaluateTextureSpec({ format, parts: [{ width, height, layers }] }, evaluate) {
  return { format, width: evaluate(width), height: evaluate(height), layers: evaluate(layers) };
}

/**
 * Working tensors with disjoint lifetimes share an allocation, which grows to hold each of them.
 * @type {(tensors: Entry[], evaluate: Extents) => (TextureSpec & { tensorIndices: number[] })[]}
 */
function assignAllocations(tensors, evaluate) {
  /** @type {(spec: TextureSpec) => number} */
  const countTexels = ({ width, height, layers }) => width * height * layers;
  /** @type {(a: TextureSpec, b: TextureSpec) => TextureSpec} */
  const enclose = (a, b) => ({
    format: a.format, width: Math.max(a.width, b.width), height: Math.max(a.height, b.height), layers: Math.max(a.layers, b.layers),
  });
  /** @type {(TextureSpec & { tensorIndices: number[], lastStep: number })[]} */
  const allocations = [];
  const working = [...tensors.entries()].filter(([, { role }]) => role === 'working');
  for (const [index, tensor] of working.sort(([, a], [, b]) => a.firstStep - b.firstStep)) {
    const spec = evaluateTextureSpec(tensor, evaluate);
    let best = /** @type {(typeof allocations)[0]} */ (undefined);
    let minGrowth = countTexels(spec);
    for (const allocation of allocations) {
      if (allocation.format !== spec.format || allocation.lastStep >= tensor.firstStep) continue;
      const growth = countTexels(enclose(allocation, spec)) - countTexels(allocation);
      if (growth < minGrowth) [best, minGrowth] = [allocation, growth];
    }
    if (!best) allocations.push((best = { ...spec, tensorIndices: [], lastStep: 0 }));
    Object.assign(best, enclose(best, spec), { lastStep: tensor.lastStep }).tensorIndices.push(index);
  }
  return allocations;
}

/** The GL objects of a session. */
class Device {
  /** @type {Map<number, Program>} */ programs = new Map();
  /** @type {Map<string, Texture | WebGLBuffer>} */ weights = new Map();
  /** @type {Texture[]} */ workingTextures = [];

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.rendersFloats = gl.getExtension('EXT_color_buffer_float') !== null;
    this.maxSide = Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), ...gl.getParameter(gl.MAX_VIEWPORT_DIMS));
    this.maxLayers = gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS);
    this.maxTargets = gl.getParameter(gl.MAX_DRAW_BUFFERS);
    this.unitCount = gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS);
    this.vertexArray = gl.createVertexArray();
    this.vertexShader = this.startCompiling(gl.VERTEX_SHADER, VERTEX_SHADER);
  }

  /** Undoes whatever a renderer that shares the context may have set. */
  resetState() {
    const { gl } = this;
    for (const feature of [gl.BLEND, gl.CULL_FACE, gl.DITHER, gl.RASTERIZER_DISCARD, gl.SCISSOR_TEST]) gl.disable(feature);
    for (const name of [gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, gl.UNPACK_ROW_LENGTH, gl.UNPACK_IMAGE_HEIGHT,
      gl.UNPACK_SKIP_PIXELS, gl.UNPACK_SKIP_ROWS, gl.UNPACK_SKIP_IMAGES, gl.PACK_ROW_LENGTH, gl.PACK_SKIP_PIXELS,
      gl.PACK_SKIP_ROWS]) gl.pixelStorei(name, 0);
    for (const name of [gl.PACK_ALIGNMENT, gl.UNPACK_ALIGNMENT]) gl.pixelStorei(name, 4);
    for (const target of [gl.PIXEL_PACK_BUFFER, gl.PIXEL_UNPACK_BUFFER]) gl.bindBuffer(target, null);
    for (let unit = 0; unit < this.unitCount; ++unit) gl.bindSampler(unit, null);
    gl.colorMask(true, true, true, true);
    gl.bindVertexArray(this.vertexArray);
  }

  /** @param {number} type @param {string} source */
  startCompiling(type, source) {
    const shader = this.gl.createShader(type);
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    return shader;
  }

  /** Starts every link before it waits for one, so that the browser can compile in parallel.
   * @param {Entry[]} shaders @param {Set<number>} indices */
  linkPrograms(shaders, indices) {
    const { gl } = this;
    const pending = [...indices].filter((index) => !this.programs.has(index)).map((index) => {
      const handle = gl.createProgram();
      const shader = this.startCompiling(gl.FRAGMENT_SHADER, shaders[index].source);
      for (const stage of [this.vertexShader, shader]) gl.attachShader(handle, stage);
      gl.linkProgram(handle);
      return { index, handle, shader };
    });
    const errors = [];
    for (const { index, handle, shader } of pending) {
      const { file, inputs, targets = 1 } = shaders[index];
      if (gl.getProgramParameter(handle, gl.LINK_STATUS)) {
        gl.useProgram(handle);
        for (const [unit, { name, kind }] of inputs.entries()) {
          if (kind === 'textureArray') gl.uniform1i(gl.getUniformLocation(handle, name), unit);
        }
        const [parameters, texelSizes] = ['rt_parameters', 'rt_texelSizes'].map((name) => gl.getUniformLocation(handle, name));
        this.programs.set(index, { handle, parameters, texelSizes });
      } else {
        const log = gl.getShaderInfoLog(shader) || gl.getProgramInfoLog(handle);
        errors.push(targets > this.maxTargets ? `${file} needs ${targets} draw buffers, and this GPU has ${this.maxTargets}; export with --like generic`
          : `${file}${/\b0(:\d+)/.exec(log)?.[1] ?? ''}: the shader does not compile:\n${log}`);
        gl.deleteProgram(handle);
      }
      gl.deleteShader(shader);
    }
    if (errors.length > 0) fail(errors[0]);
  }

  /** @param {TextureSpec} spec @returns {Texture} */
  createTexture({ format, width, height, layers }) {
    const { gl } = this;
    if (Math.max(width, height) > this.maxSide || layers > this.maxLayers) {
      fail(`a texture of ${width}×${height}×${layers} exceeds this GPU's limits; export with --limits es3-min`);
    }
    const handle = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D_ARRAY, handle);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D_ARRAY, filter, gl.NEAREST);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, FORMATS[format].internal, width, height, layers);
    return { format, width, height, layers, handle, framebuffers: new Map() };
  }

  /** @param {Texture} texture */
  deleteTexture({ handle, framebuffers }) {
    for (const framebuffer of framebuffers.values()) this.gl.deleteFramebuffer(framebuffer);
    this.gl.deleteTexture(handle);
  }

  /** Reuses the last run's textures where they are equal. @param {TextureSpec[]} specs */
  acquireWorkingTextures(specs) {
    const idle = this.workingTextures;
    const reused = specs.map(({ format, width, height, layers }) => {
      const index = idle.findIndex((t) => t.format === format && t.width === width && t.height === height && t.layers === layers);
      return index < 0 ? null : idle.splice(index, 1)[0];
    });
    for (const texture of idle) this.deleteTexture(texture);
    this.workingTextures = reused.filter(Boolean);
    return reused.map((texture, index) => texture ?? this.workingTextures[this.workingTextures.push(this.createTexture(specs[index])) - 1]);
  }

  /** @param {Entry} tensor @param {ArrayBuffer} bytes */
  acquireWeight(tensor, bytes) {
    const { gl } = this;
    const { offset, byteCount } = tensor.data;
    const key = `${offset}`;
    if (this.weights.has(key)) return this.weights.get(key);
    if (tensor.kind === 'uniformBlock') {
      this.weights.set(key, gl.createBuffer());
      gl.bindBuffer(gl.UNIFORM_BUFFER, this.weights.get(key));
      gl.bufferData(gl.UNIFORM_BUFFER, new Uint8Array(bytes, offset, Math.ceil(byteCount / 16) * 16), gl.STATIC_DRAW);
    } else {
      const spec = evaluateTextureSpec(tensor, Number);
      const { layout, type, View } = FORMATS[spec.format];
      this.weights.set(key, this.createTexture(spec));
      gl.texSubImage3D(gl.TEXTURE_2D_ARRAY, 0, 0, 0, 0, spec.width, spec.height, spec.layers, layout, type,
        new View(bytes, offset, byteCount / View.BYTES_PER_ELEMENT));
    }
    return this.weights.get(key);
  }

  /** @param {Texture} texture @param {number} firstLayer @param {number} targetCount */
  bindFramebuffer(texture, firstLayer, targetCount) {
    const { gl } = this;
    const layerCount = Math.min(targetCount, texture.layers - firstLayer);
    const key = `${firstLayer} ${layerCount}`;
    if (texture.framebuffers.has(key)) return gl.bindFramebuffer(gl.FRAMEBUFFER, texture.framebuffers.get(key));
    if (isFloat(texture.format) && !this.rendersFloats) fail('this GPU cannot render floats; export with --limits es3-min');
    texture.framebuffers.set(key, gl.createFramebuffer());
    gl.bindFramebuffer(gl.FRAMEBUFFER, texture.framebuffers.get(key));
    const attachments = Array.from({ length: layerCount }, (_, index) => gl.COLOR_ATTACHMENT0 + index);
    for (const [index, attachment] of attachments.entries()) {
      gl.framebufferTextureLayer(gl.FRAMEBUFFER, attachment, texture.handle, 0, firstLayer + index);
    }
    gl.drawBuffers(attachments);
  }

  /** The pixels of an image or a texture, as RGBA rows. @param {ImageInput} input @param {number[]} fixedSize */
  readPixels({ image, texture, width, height }, [fixedHeight, fixedWidth]) {
    const { gl } = this;
    if (image) {
      const source = /** @type {any} */ (image);
      width = fixedWidth ?? source.naturalWidth ?? source.videoWidth ?? source.displayWidth ?? source.width;
      height = fixedHeight ?? source.naturalHeight ?? source.videoHeight ?? source.displayHeight ?? source.height;
      const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
      context.imageSmoothingQuality = 'high';
      context.drawImage(image, 0, 0, width, height);
      return { pixels: context.getImageData(0, 0, width, height).data, width, height, white: 255 };
    }
    if (!(width > 0 && height > 0)) fail('a texture needs a width and a height');
    const framebuffer = gl.createFramebuffer();
    try {
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
      if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) fail('the texture is not color-renderable');
      const hasFloats = gl.FLOAT
        === gl.getFramebufferAttachmentParameter(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
      const pixels = new (hasFloats ? Float32Array : Uint8Array)(width * height * 4);
      gl.readPixels(0, 0, width, height, gl.RGBA, hasFloats ? gl.FLOAT : gl.UNSIGNED_BYTE, pixels);
      return { pixels, width, height, white: hasFloats ? 1 : 255 };
    } finally {
      gl.deleteFramebuffer(framebuffer);
    }
  }

  dispose() {
    const { gl } = this;
    for (const { handle } of this.programs.values()) gl.deleteProgram(handle);
    for (const object of [...this.weights.values(), ...this.workingTextures]) {
      if (object instanceof WebGLBuffer) gl.deleteBuffer(object);
      else this.deleteTexture(object);
    }
    gl.deleteShader(this.vertexShader);
    gl.deleteVertexArray(this.vertexArray);
  }
}

/** One execution of a plan. */
class Run {
  /** @type {Tensor[]} */ hostTensors = [];
  /** @type {any[]} By device tensor: a Texture, or a uniform buffer. */ storage = [];
  /** @type {Map<number, number>} By open loop: the index of its iteration. */ iterations = new Map();
  unflushedOperations = 0;

  /**
   * @param {Device} device @param {Entry[]} shaders @param {ArrayBuffer} weights @param {Entry} plan
   * @param {(extent: any) => bigint} resolve @param {Tensor[]} inputs
   */
  constructor(device, shaders, weights, plan, resolve, inputs) {
    this.device = device;
    this.shaders = shaders;
    this.plan = plan;
    this.resolve = resolve;
    /** @type {Extents} */
    this.evaluate = (extent) => (typeof extent === 'number' ? extent : Number(resolve(extent)));
    device.linkPrograms(shaders, new Set(plan.kernels.map((/** @type {Entry} */ kernel) => kernel.shader)));
    const allocations = assignAllocations(plan.deviceTensors, this.evaluate);
    for (const [index, texture] of device.acquireWorkingTextures(allocations).entries()) {
      for (const tensor of allocations[index].tensorIndices) this.storage[tensor] = texture;
    }
    for (const [index, tensor] of plan.deviceTensors.entries()) {
      if (tensor.role === 'weight') this.storage[index] = device.acquireWeight(tensor, weights);
    }
    for (const [index, { source, kind, index: inputIndex, type, shape, data }] of plan.hostTensors.entries()) {
      if (source === 'constant') {
        const View = type === 'float16' ? Float16Array : getArrayType(type);
        this.hostTensors[index] = { data: convertArray(new View(weights, data.offset, countElements(shape)), type), shape };
      } else if (source === 'input') {
        this.hostTensors[index] = kind === 'seed' ? { data: crypto.getRandomValues(new Uint32Array(1)), shape } : inputs[inputIndex];
      }
    }
  }

  /** Runs the steps from `first` to the end of the plan, or of the enclosing loop. @param {number} first */
  runSteps(first) {
    const { plan, hostTensors } = this;
    for (let index = first; index < plan.steps.length && plan.steps[index].type !== 'endLoop'; ++index) {
      const step = plan.steps[index];
      if (step.type === 'pass') this.runPass(step);
      else if (step.type === 'upload' || step.type === 'download') this.transfer(step);
      else if (step.type === 'loop') index = this.runLoop(index);
      else if (step.type === 'host') {
        const definition = plan.hostTensors[step.output];
        const inputs = (definition.inputs ?? []).map((/** @type {number} */ input) => hostTensors[input]);
        hostTensors[step.output] = computeHostTensor(definition, inputs, this.resolve);
      } else if (!hostTensors[step.condition].data[0]) {
        const values = (step.message.arguments ?? []).map(this.resolve);
        fail(`node '${plan.nodes[step.node]}': ${step.message.format.replaceAll('{}', () => values.shift())}`);
      }
    }
  }

  /** Returns the index of the loop's last step. @param {number} first */
  runLoop(first) {
    const { plan, hostTensors } = this;
    const loopIndex = plan.steps[first].loop;
    /** @type {Entry & { hostStates: Entry[] }} */
    const loop = plan.loops[loopIndex];
    /** @type {(value: number) => Tensor} */
    const makeScalar = (value) => ({ data: BigInt64Array.of(BigInt(value)), shape: [] });
    for (const { initial, current, history } of loop.hostStates) {
      hostTensors[current] = hostTensors[initial];
      if (history === undefined) continue;
      const shape = plan.hostTensors[history].shape.map(this.evaluate);
      hostTensors[history] = { data: new (getArrayType(plan.hostTensors[history].type))(countElements(shape)), shape };
    }
    let index = 0;
    for (; index < this.evaluate(loop.tripCount) && (hostTensors[loop.condition]?.data[0] ?? true); ++index) {
      this.iterations.set(loopIndex, index);
      hostTensors[loop.index] = makeScalar(index);
      this.runSteps(first + 1);
      for (const [position, next] of loop.hostStates.map((state) => hostTensors[state.next]).entries()) {
        const { current, history } = loop.hostStates[position];
        hostTensors[current] = next;
        hostTensors[history]?.data.set(/** @type {any} */ (next.data), index * next.data.length);
      }
    }
    this.iterations.delete(loopIndex);
    hostTensors[loop.iterationCount] = makeScalar(index);
    for (const { current, result } of loop.hostStates) {
      if (result !== undefined) hostTensors[result] = { ...hostTensors[current], data: hostTensors[current].data.slice() };
    }
    return plan.steps.findIndex((/** @type {Entry} */ step) => step.type === 'endLoop' && step.loop === loopIndex);
  }

  /** @param {Entry} step */
  runPass(step) {
    const { device, device: { gl }, plan, evaluate } = this;
    const kernel = plan.kernels[step.kernel];
    const shader = this.shaders[kernel.shader];
    const parameters = (kernel.parameters ?? []).map(evaluate);
    for (const { parameter, loop } of kernel.loopParameters ?? []) parameters[parameter] = this.iterations.get(loop);
    let draws = expandDraws(kernel, evaluate, parameters);
    let tensors = [step.output, ...step.inputs];
    for (const [loop, index] of this.iterations) {
      for (const { read, written, keepsHistory } of plan.loops[loop].deviceStates) {
        if (keepsHistory && tensors[0] === written) draws = moveDrawsToSlice(draws, plan.deviceTensors[written], evaluate, (index + 1) >> 1);
        if (index % 2 === 1) tensors = tensors.map((tensor) => (tensor === read ? written : tensor === written ? read : tensor));
      }
    }
    const [output, ...inputs] = tensors.map((tensor) => this.storage[tensor]);
    const program = device.programs.get(kernel.shader);
    gl.useProgram(program.handle);
    const block = inputs.findIndex((input) => input instanceof WebGLBuffer);
    for (const [unit, input] of inputs.entries()) {
      if (unit === block) continue;
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D_ARRAY, input.handle);
    }
    if (program.texelSizes) gl.uniform2fv(program.texelSizes, inputs.flatMap(({ width = 1, height = 1 }) => [1 / width, 1 / height]));
    const operationsPerRow = evaluate(kernel.operationCount) / evaluate(kernel.grid.rowCount);
    for (const draw of draws) {
      if (program.parameters) gl.uniform1iv(program.parameters, draw.parameters);
      if (block >= 0) {
        const { blockTexels, format } = shader.inputs[block];
        gl.bindBufferRange(gl.UNIFORM_BUFFER, 0, inputs[block], draw.blockOffset, Math.ceil((blockTexels * FORMATS[format].texelBytes) / 16) * 16);
      }
      device.bindFramebuffer(output, draw.firstLayer, shader.targets ?? 1);
      gl.viewport(0, draw.y, evaluate(kernel.grid.width), draw.height);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
      // Keeps each batch shorter than the GPU's watchdog timeout.
      this.unflushedOperations += operationsPerRow * draw.height;
      if (this.unflushedOperations < plan.maxOperationsPerFlush) continue;
      gl.flush();
      this.unflushedOperations = 0;
    }
  }

  /** Uploads or downloads a row-major tensor, one layer at a time. @param {Entry} step */
  transfer({ type: direction, hostTensor, deviceTensor }) {
    const { device, device: { gl }, plan, evaluate } = this;
    const { type, shape: extents } = plan.hostTensors[hostTensor];
    const shape = extents.map(evaluate);
    const texture = this.storage[deviceTensor];
    const { layout, type: pixelType, View } = FORMATS[texture.format];
    const width = evaluate(plan.deviceTensors[deviceTensor].width);
    const rowCount = Math.ceil(countElements(shape) / (4 * width));
    const layerRows = plan.deviceTensors[deviceTensor].layerGroupRows ?? rowCount;
    const componentType = isFloat(type) ? 'float32' : type === 'uint32' ? type : 'int32';
    const components = new (getArrayType(componentType))(4 * width * rowCount);
    if (direction === 'upload') {
      components.set(convertArray(this.hostTensors[hostTensor].data, componentType));
      gl.bindTexture(gl.TEXTURE_2D_ARRAY, texture.handle);
    }
    for (let layer = 0; layer * layerRows < rowCount; ++layer) {
      const height = Math.min(layerRows, rowCount - layer * layerRows);
      const rows = new View(components.buffer, 16 * width * layer * layerRows, 4 * width * height);
      if (direction === 'upload') {
        gl.texSubImage3D(gl.TEXTURE_2D_ARRAY, 0, 0, 0, layer, width, height, 1, layout, pixelType, rows);
      } else {
        device.bindFramebuffer(texture, layer, 1);
        gl.readPixels(0, 0, width, height, layout, pixelType, rows);
      }
    }
    if (direction === 'upload') return;
    this.hostTensors[hostTensor] = { data: convertArray(components.subarray(0, countElements(shape)), type), shape };
  }
}

/** @type {(device: Device, input: ImageInput, declared: ValueInfo) => Tensor} */
function convertImage(device, input, { name, type, shape: axes }) {
  const sizes = axes.map(({ size }) => size);
  /** @type {(size?: number) => boolean} */
  const isChannelCount = (size) => [1, 3, 4].includes(size);
  if (sizes.length !== 4) fail(`input '${name}' has ${sizes.length} axes, so it cannot be an image`);
  const isChannelsLast = !isChannelCount(sizes[1]) && isChannelCount(sizes[3]);
  const channelCount = sizes[isChannelsLast ? 3 : 1] ?? 3;
  if (!isChannelCount(channelCount)) fail(`input '${name}' has ${channelCount} channels, so it cannot be an image`);
  const { pixels, width, height, white } = device.readPixels(input, isChannelsLast ? sizes.slice(1) : sizes.slice(2));
  const scale = (isFloat(type) ? 1 : 255) / white;
  const data = new Float32Array(channelCount * width * height);
  const [channelStride, pixelStride] = isChannelsLast ? [1, channelCount] : [width * height, 1];
  for (let channel = 0; channel < channelCount; ++channel) {
    const [mean, deviation] = [input.mean?.[channel] ?? 0, input.std?.[channel] ?? 1];
    for (let y = 0; y < height; ++y) {
      for (let x = 0, source = 4 * width * (input.flipY ? height - 1 - y : y); x < width; ++x, source += 4) {
        const value = channelCount > 1 ? pixels[source + channel]
          : 0.299 * pixels[source] + 0.587 * pixels[source + 1] + 0.114 * pixels[source + 2];
        data[channel * channelStride + (y * width + x) * pixelStride] = (value * scale - mean) / deviation;
      }
    }
  }
  const shape = isChannelsLast ? [1, height, width, channelCount] : [1, channelCount, height, width];
  return { data: isFloat(type) ? data : data.map(Math.round), shape };
}

/** An image of a [1, 3, height, width] or [1, 1, height, width] tensor in which 1 is white. @param {Tensor} tensor */
export function convertToImageData({ data, shape }) {
  const [batch, channelCount, height, width] = shape;
  if (shape.length !== 4 || batch !== 1 || ![1, 3].includes(channelCount)) fail(`a tensor of shape [${shape}] is not an image`);
  const pixels = new Uint8ClampedArray(4 * width * height).fill(255);
  for (let channel = 0; channel < 3; ++channel) {
    const plane = data.subarray((channel % channelCount) * width * height);
    for (let index = 0; index < width * height; ++index) pixels[4 * index + channel] = 255 * Number(plane[index]);
  }
  return new ImageData(pixels, width, height);
}

export class Session {
  #manifest;
  #weights;
  #device;

  /**
   * @param {string | URL} url Of the export's directory.
   * @param {{ gl?: WebGL2RenderingContext }} [options] A run changes the state of `gl`, and does not restore it.
   */
  static async load(url, { gl = new OffscreenCanvas(1, 1).getContext('webgl2', { powerPreference: 'high-performance' }) } = {}) {
    if (!gl) fail('this browser has no WebGL2');
    const directory = new URL(url, globalThis.location.href);
    if (!directory.pathname.endsWith('/')) directory.pathname += '/';
    /** @type {(name: string) => Promise<Response>} */
    const fetchFile = async (name) => {
      const path = new URL(name.split('/').map(encodeURIComponent).join('/'), directory);
      if (!path.href.startsWith(new URL('.', directory).href)) fail(`the file '${name}' is outside the export's directory`);
      const response = await fetch(path, { cache: 'no-cache' });
      return response.ok ? response : fail(`cannot fetch ${path}: status ${response.status}`);
    };
    const manifest = await (await fetchFile('manifest.json')).json();
    if (manifest?.format !== 'texelrt-export') fail(`${directory} is not an export of texelrt`);
    if (manifest.version > FORMAT_VERSION) fail(`the manifest has version ${manifest.version}, which needs a newer runner`);
    if (manifest.backend !== 'gl') fail(`the export is for the ${manifest.backend} backend; WebGL2 needs -b gl`);
    if (manifest.language !== 'glsl-es' || manifest.needsExactDerivatives || manifest.plans.some((/** @type {Entry} */ plan) => plan.usesAtlas)) {
      fail('the export needs features that WebGL2 lacks; export without --for-device');
    }
    const [weights] = await Promise.all([
      fetchFile('weights.bin').then((response) => response.arrayBuffer()),
      ...manifest.shaders.map(async (/** @type {Entry} */ shader) => { shader.source = await (await fetchFile(shader.file)).text(); }),
    ]);
    if (new TextDecoder().decode(weights.slice(manifest.weightBytes)) !== manifest.weightsChecksum) {
      fail('weights.bin is truncated or belongs to another export');
    }
    return new Session(manifest, weights, gl);
  }

  /** Use `load`. @param {Entry} manifest @param {ArrayBuffer} weights @param {WebGL2RenderingContext} gl */
  constructor(manifest, weights, gl) {
    this.#manifest = manifest;
    this.#weights = weights;
    this.#device = new Device(gl);
    this.gl = gl;
    /** @type {ValueInfo[]} */ this.inputs = manifest.inputs;
    /** @type {ValueInfo[]} */ this.outputs = manifest.outputs;
  }

  /** @param {any} input @param {ValueInfo} declared @returns {Tensor} */
  #convertInput(input, declared) {
    const { name, type, shape: axes } = declared;
    if (!input) fail(`input '${name}' is missing`);
    const { data, shape } = input.image || input.texture ? convertImage(this.#device, input, declared)
      : ArrayBuffer.isView(input) ? { data: /** @type {TypedArray} */ (input), shape: axes.map(({ size }) => size) } : /** @type {Tensor} */ (input);
    if (!data || !shape?.every((size) => Number.isInteger(size) && size >= 0)) {
      fail(`input '${name}' must be { data, shape }, { image }, { texture, width, height } or, if its shape is fixed, a typed array`);
    }
    if (shape.length !== axes.length || axes.some(({ size }, axis) => size !== undefined && size !== shape[axis])) {
      fail(`input '${name}' takes shape [${axes.map((axis) => axis.size ?? axis.name ?? '?')}], not [${shape}]`);
    }
    if (data.length !== countElements(shape)) fail(`input '${name}' of shape [${shape}] cannot have ${data.length} elements`);
    return { data: convertArray(data, type), shape };
  }

  /**
   * Runs the model and waits for its outputs. The first run with a plan compiles its shaders.
   * @param {Record<string, Tensor | TypedArray | ImageInput>} feeds By input name.
   * @returns {Record<string, Tensor>} By output name. float16 is returned as a Float32Array.
   */
  run(feeds) {
    const { gl } = this;
    if (!this.#device) fail('the session was disposed');
    if (gl.isContextLost()) fail('the WebGL context was lost; load the session again');
    for (const name of Object.keys(feeds)) {
      if (!this.inputs.some((input) => input.name === name)) fail(`the model has no input '${name}'`);
    }
    while (gl.getError() !== gl.NO_ERROR); // Those of a renderer that shares the context are not this run's.
    this.#device.resetState();
    const inputs = this.inputs.map((declared) => this.#convertInput(feeds[declared.name], declared));
    const variables = inputs.flatMap(({ data, shape }) => {
      const magnitude = data instanceof BigInt64Array ? data.reduce((max, x) => Math.max(max, Math.abs(Number(x))), 1) : 0;
      return [...shape, magnitude < 2 ** 31 ? magnitude : 0];
    });
    for (const plan of this.#manifest.plans) {
      const resolve = evaluateExtents(plan, variables);
      if (!resolve) continue;
      const run = new Run(this.#device, this.#manifest.shaders, this.#weights, plan, resolve, inputs);
      run.runSteps(0);
      gl.bindFramebuffer(gl.FRAMEBUFFER, null);
      const error = gl.getError();
      if (error !== gl.NO_ERROR) fail(`WebGL reported error 0x${error.toString(16)} during the run`);
      return Object.fromEntries(this.outputs.map(({ name }, index) => {
        const { hostTensor } = plan.outputs[index];
        const { data, shape } = run.hostTensors[hostTensor];
        return [name, { data: plan.hostTensors[hostTensor].source === 'step' ? data : data.slice(), shape }];
      }));
    }
    const shapes = inputs.map(({ shape }, index) => `'${this.inputs[index].name}' of shape [${shape}]`);
    return fail(`the export has no plan for ${shapes.join(', ')}; export the model again with these sizes in --shape`);
  }

  /** Frees the GPU's memory. */
  dispose() {
    this.#device?.dispose();
    this.#device = null;
  }
}
