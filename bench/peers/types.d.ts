// The types that the JSDoc comments refer to, and the globals that the page's scripts share.
declare const tf: typeof import('@tensorflow/tfjs');
declare const ort: typeof import('onnxruntime-web');

/** A tensor that the server holds at `url`. Integer tensors and scalars are also given as `numbers`. */
interface ServedTensor {
  name: string;
  dims: number[];
  url: string;
  numbers?: number[];
}

interface GraphNode {
  op: string;
  inputs: string[];
  outputs: string[];
  attrs: Record<string, any>;
  fused?: FusedActivation;
}

interface Job {
  peer: string;
  firstOnly: boolean;
  inputs: ServedTensor[];
  expected: ServedTensor;
  weights: ServedTensor[];
  nodes: GraphNode[];
}

interface Measurement {
  renderer: string;
  relativeError: number;
  firstMs: number;
  medianMs?: number;
  samples?: number[][];
  trace?: string;
}

type Runner = (inputs: Float32Array[]) => Promise<Float32Array>;

/** The tensor's axis i is ONNX's axis order[i]. */
interface Value {
  tensor: Tensor;
  order: number[];
  numbers?: number[];
  /** Of a constant: its tensor in each axis order that was needed. */
  arrangements?: Map<string, Tensor>;
}

/** Of any rank: a graph's ranks are known only at run time. */
type Tensor = import('@tensorflow/tfjs').Tensor<any>;
type Operator = (inputs: Value[], node: GraphNode) => Value | Value[];

interface FusedActivation {
  activation: import('@tensorflow/tfjs').fused.Activation;
  leakyreluAlpha?: number;
}

interface Window {
  recorder?: {
    start(): void;
    beginFrame(): void;
    samples(result: Float32Array): number[][];
    source(): Promise<string>;
  };
}
