// Tries what differs between platforms, through the backend that is named, on stand-ins for NVIDIA's
// libraries. WARPLINE_LIBRARY_PATH is their folder.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { bindInterface, interfacesOf, openLibrary } from '@warpline/core/raw';
import { createContext, link } from '@warpline/cuda';

// A failed release is only a warning.
process.on('warning', assert.ifError);

const windows = process.platform === 'win32';
const gpu = await createContext();
const { backend } = gpu;
assert.equal(backend.name, process.argv[2]);

// The calling convention, on this thread and on a background one.
const abiPath = join(process.env.WARPLINE_LIBRARY_PATH, windows ? 'abi.dll' : 'libabi.so');
const abi = openLibrary(backend, 'The fixture', [abiPath]);
const repeat = (type, count) => Array(count).fill(type);
const structs = {
  tiny: [3, repeat('u8', 3)],
  location: [8, repeat('i32', 2)],
  words: [16, repeat('u64', 2)],
  floats: [12, repeat('f32', 3)],
  doubles: [32, repeat('f64', 4)],
  mixed: [16, ['f64', 'i32', 'f32']],
  handle: [32, ['u32', 'u32', 'u64', 'u64', 'u64']],
  id: [128, repeat('u8', 128)],
};
for (const inBackground of [false, true]) {
  const call = async (name, result, parameters, ...args) => {
    const native = bindInterface(abi, { [name]: { result, parameters } })[name];
    return inBackground ? (await backend.run([native.prepare(...args)]))[0] : native(...args);
  };
  const scalars = { i8: -128, u16: 65535, i32: -7, i64: -(2n ** 63n), f32: 0.375, f64: -0.1 };
  for (const [type, value] of Object.entries(scalars))
    assert.equal(await call(`same_${type}`, type, [type], value), value);
  const kinds = repeat(['i32', 'f32', 'f64', 'i64'], 8).flat();
  const values = kinds.map((kind, index) => (kind[0] === 'f' ? index + 0.5 : -1 - index));
  const out = new Float64Array(32);
  await call('many', 'void', [...kinds, 'pointer'], ...values, out);
  assert.deepEqual([...out], values);
  for (const [name, [size, struct]] of Object.entries(structs)) {
    const [value, again] = [1, 2].map((seed) =>
      new Uint8Array(size).map((_, at) => (seed + at) % 100),
    );
    const copy = new Uint8Array(2 * size);
    await call(
      `early_${name}`,
      'void',
      [{ struct }, 'i32', 'f64', 'pointer', 'pointer'],
      value,
      -7,
      0.3,
      copy,
      out,
    );
    assert.deepEqual([...copy.subarray(0, size), out[0], out[1]], [...value, -7, 0.3]);
    const fillers = [...repeat('i64', 3), ...repeat('f64', 7)];
    const late = ['pointer', 'pointer', ...fillers, { struct }, { struct }, 'i32', 'f64'];
    await call(
      `late_${name}`,
      'void',
      late,
      copy,
      out,
      ...fillers.map((_, at) => 2 ** at),
      again,
      value,
      9,
      -0.7,
    );
    assert.deepEqual([...copy, ...out.subarray(0, 3)], [...again, ...value, 9, -0.7, 1023]);
  }
  if (inBackground) assert.equal(await call('descend', 'i32', ['i32'], 8192), 8192);
}

// A link in a child process, and then a launch, a graph and copies of every kind of memory.
const ptx = `.version 8.0
  .target sm_90
  .visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }`;
const { bytes } = await link([ptx], { arch: 'sm_90' });
assert.match(new TextDecoder().decode(bytes), /\.entry saxpy/);
const saxpy = (await gpu.load(ptx)).kernel('saxpy', { signature: ['i32', 'f32', 'f32*', 'f32*'] });
const xs = Float32Array.from({ length: 2 ** 20 }, (_, index) => index % 1000);
const [x, y, pinned] = [gpu.from(xs), gpu.managed('f32', xs.length), gpu.pinned('f32', xs.length)];
y.host.fill(1);
y.prefetch('device');
saxpy.launch({ threads: xs.length }, xs.length, 2, x, y);
gpu.capture(() => saxpy.launch({ threads: xs.length }, xs.length, 3, x, y)).launch();
await y.readInto(pinned);
assert.ok(pinned.every((value, index) => value === 1 + 5 * xs[index]));
assert.deepEqual(await x.read(), xs);

if (windows) assert.equal(interfacesOf(backend).dnn.cudnnGetVersion(), 91900n);
console.log(`ran calls, a link and launches through ${backend.name}`);
