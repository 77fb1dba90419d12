// Records WebGL2 calls as C: setup() holds all before beginFrame(), frame() one warm inference.
window.recorder = (() => {
  const SMALL_BYTES = 256; // vertex data and the like go into the source; tensors go into the data file
  /** @type {Map<object, number>} */
  const ids = new Map();
  const setup = /** @type {string[]} */ ([]), frame = /** @type {string[]} */ ([]);
  /** @type {Uint8Array<ArrayBuffer>[]} */
  const tensors = [];
  /** @type {string[] | null} */
  let lines = null;
  let dataBytes = 0, readback = new Float32Array();
  /** @type {(o: object) => string} */
  const id = (o) => `obj[${ids.get(o) ?? (ids.set(o, ids.size), ids.size - 1)}]`;
  /** @type {(view: ArrayBufferView) => Uint8Array} */
  const bytes = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  /** @type {(v: unknown) => string} */
  function value(v) {
    if (v === null || v === undefined) return '0';
    if (typeof v === 'string') return JSON.stringify(v);
    if (typeof v !== 'object') return Number.isNaN(v) ? 'NAN' : String(Number(v)).replace('Infinity', 'INFINITY');
    if (!ArrayBuffer.isView(v)) return id(v);
    if (v.byteLength <= SMALL_BYTES) return `(unsigned char[]){${bytes(v).join()}}`;
    tensors.push(bytes(v).slice());
    dataBytes += v.byteLength;
    return `data + ${dataBytes - v.byteLength}`;
  }
  /** @type {(gl: WebGL2RenderingContext, name: string, args: any[], result: any) => string | null} */
  function translate(gl, name, args, result) {
    /** @type {(...list: unknown[]) => string} */
    const call = (...list) => `gl${name[0].toUpperCase()}${name.slice(1)}(${list.join(', ')})`;
    let m;
    if (/^(create(Shader|Program)|getUniformLocation)$/.test(name)) return result && `${id(result)} = ${call(...args.map(value))}`;
    if (/^(get|is|check|validate)/.test(name)) return null;
    if ((m = name.match(/^create(.*)/))) return `glGen${m[1]}s(1, &${id(result)})`;
    if ((m = name.match(/^delete(Texture|Buffer|Framebuffer|VertexArray)/))) return `glDelete${m[1]}s(1, &${id(args[0])})`;
    if (name.startsWith('uniform') && !args[0]) return null;
    if ((m = name.match(/^uniform(\d)([if])v$/)))
      return call(id(args[0]), args[1].length / Number(m[1]), `(${m[2] === 'i' ? 'GLint' : 'GLfloat'}[]){${[...args[1]].map(value)}}`);
    // WebGL passes a buffer offset as a number, and C as a pointer.
    if (/^(vertexAttribPointer|drawElements)$/.test(name)) return call(...args.slice(0, -1).map(value), `(void*)${args.at(-1)}`);
    if (name === 'shaderSource') return call(id(args[0]), 1, `(const char*[]){${value(args[1])}}`, 0);
    if (name === 'bufferData') return call(args[0], args[1].byteLength, value(args[1]), args[2]);
    if (name === 'readPixels') return call(...args.slice(0, 6), `readback(${args[6].byteLength})`);
    if (name === 'linkProgram') {
      const attributeBindings = Array.from({ length: gl.getProgramParameter(args[0], gl.ACTIVE_ATTRIBUTES) }, (_, i) => gl.getActiveAttrib(args[0], i).name)
        .map((a) => `glBindAttribLocation(${id(args[0])}, ${gl.getAttribLocation(args[0], a)}, "${a}"); `);
      return attributeBindings.join('') + call(id(args[0]));
    }
    return call(...args.map(value));
  }
  /** @type {Record<string, any>} */
  const proto = WebGL2RenderingContext.prototype;
  for (const [name, { value: original }] of Object.entries(Object.getOwnPropertyDescriptors(proto))) {
    if (typeof original !== 'function' || name === 'constructor') continue;
    proto[name] = /** @this {WebGL2RenderingContext} */ function (/** @type {any[]} */ ...args) {
      const result = original.apply(this, args);
      if (name === 'readPixels') readback = args[6].slice();
      const line = lines && translate(this, name, args, result);
      if (line) lines.push(`  ${line};`);
      return result;
    };
  }
  return {
    start() { lines = setup; },
    beginFrame() { lines = frame; },
    // The indices of some of the result's values in the last readback, whose padding is undefined.
    samples(result) {
      const indices = new Map(Array.from(readback, (value, index) => [value, index]));
      const step = Math.ceil(result.length / 1000);
      return Array.from(result.filter((value, i) => value && i % step === 0), (value) => [indices.get(value), value]);
    },
    async source() {
      await fetch('/trace-data', { method: 'POST', body: new Blob(tensors) });
      return [`static GLuint obj[${ids.size}];`, `static const size_t data_bytes = ${dataBytes};`,
        'static void setup(void) {', ...setup, '}', 'static void frame(void) {', ...frame, '}', ''].join('\n');
    },
  };
})();
