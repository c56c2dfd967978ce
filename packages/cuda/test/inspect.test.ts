import { inspect } from 'node:util';
import { createContext, ObjectCode } from '@warpline/cuda';
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { withStandIns } from '@warpline/testkit/safety';
import { describeWith, importBackend, needs } from '@warpline/testkit/vitest';
import { expect, test, vi } from 'vitest';
import { SAXPY } from './support.ts';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const shown = (value: unknown) => inspect(value, { breakLength: Infinity });

describeWith('console.log', [needs.compiler, needs.nvrtc], () => {
  test('shows each object in a line, disposed or not, with no native call', async () => {
    const spy = vi.fn((_args, callReal) => callReal());
    const backend = withStandIns(await importBackend('ffi'), () => spy);
    const gpu = await createContext({ backend });
    const module = await gpu.compile(SAXPY, { name: 'saxpy.cu' });
    const x = gpu.zeros('f32', 3);
    const resources = new Map<{ dispose(): void }, string>([
      [gpu, "Context { device: 0, name: 'Fake 0', backend: 'ffi' }"],
      [x, "DeviceArray { dtype: 'f32', length: 3, device: 0 }"],
      [gpu.managed('u8', 5), "ManagedArray { dtype: 'u8', length: 5, device: 0 }"],
      [gpu.createStream({ priority: -1 }), 'Stream { priority: -1, device: 0 }'],
      [gpu.createLinker(), 'Linker {}'],
      [gpu.register(new Uint8Array(64)), 'HostRegistration {}'],
      [gpu.createEvent(), 'Event { timing: true, device: 0 }'],
      [gpu.capture(() => x.fill(1)), 'Graph { nodeCount: 1, device: 0 }'],
      [module, "Module { name: 'saxpy.cu', kernels: [ 'saxpy' ], device: 0 }"],
    ]);
    const kernel = module.kernel('saxpy');
    const objects = [...resources.keys(), kernel];
    const forms = [
      ...resources.values(),
      "Kernel { name: 'saxpy', parameters: 'int n, float a, const float* x, float* y' }",
    ];
    spy.mockClear();
    expect(objects.map(shown)).toEqual(forms);
    expect(shown(gpu.device)).toBe(
      `Device { ordinal: 0, name: 'Fake 0', arch: 'sm_90', totalBytes: ${gpu.device.totalBytes} }`,
    );
    expect(shown(module.code)).toMatch(
      /^ObjectCode { name: 'saxpy.cu', kind: 'cubin', byteLength: \d+, kernels: \[ 'saxpy' \] }$/,
    );
    expect(inspect({ x }, { depth: 0 })).toBe('{ x: [DeviceArray] }');
    expect(spy).not.toHaveBeenCalled();

    for (const resource of resources.keys()) resource.dispose();
    spy.mockClear();
    expect(objects.map(shown)).toEqual(forms.map((form) => form.replace(' {', ' (disposed) {')));
    expect(spy).not.toHaveBeenCalled();
  });

  test('cuts a long list of kernels short, and leaves an empty one out', async () => {
    using gpu = await createContext();
    const source = [...'abcdefghij'].map((name) => `__global__ void ${name}() {}`).join('\n');
    using module = await gpu.compile(source);
    expect(shown(module)).toMatch(/kernels: \[\s+('\w',\s+){8}'and 2 more'\s+\]/);
    expect(shown(ObjectCode.from('.version 8.0'))).toBe(
      "ObjectCode { name: 'image.ptx', kind: 'ptx', byteLength: 12 }",
    );
  });
});
