import type { Backend } from '@warpline/core';
import { cStruct, layoutOf, outInt, outWord } from '@warpline/core/internal';
import * as raw from '@warpline/core/raw';
import { expect, test } from 'vitest';
import { randomBytes } from '../numeric.ts';
import { needs } from '../requirements.ts';
import { describeWith } from '../suites.ts';

function testStub(backend: () => Backend): void {
  const { contextInterface: context, memoryInterface: memory, jitInterface: jit } = raw;
  test.each(Object.entries({ context, memory, jit }))(
    'all of %s binds and is called',
    (_, table) => {
      const functions = raw.bindInterface(
        raw.openLibrary(backend(), 'The stub', [needs.driverStub.path]),
        table,
      );
      for (const [name, { parameters }] of Object.entries(table as raw.InterfaceTable)) {
        const args = parameters.map((type) => {
          if (typeof type !== 'string') return new Uint8Array(layoutOf(type).size);
          return type === 'pointer' || type === 'string' ? null : 0;
        });
        const call = (functions as Record<string, unknown>)[name] as (...args: unknown[]) => number;
        expect(call(...args), name).toBe(raw.CUresult.CUDA_ERROR_STUB_LIBRARY);
      }
    },
  );
}

function testDnn(backend: () => Backend): void {
  const dnn = (): raw.Interfaces['dnn'] => raw.interfacesOf(backend()).dnn;

  test('a tensor descriptor keeps its shape and strides', () => {
    const tensor = outWord(dnn().cudnnCreateTensorDescriptor);
    const { CUDNN_TENSOR_NHWC } = raw.cudnnTensorFormat_t;
    const { CUDNN_DATA_HALF } = raw.cudnnDataType_t;
    dnn().cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 5, 7);
    const out = new Int32Array(9);
    const at = (index: number): Int32Array => out.subarray(index);
    dnn().cudnnGetTensor4dDescriptor(
      tensor,
      out,
      at(1),
      at(2),
      at(3),
      at(4),
      at(5),
      at(6),
      at(7),
      at(8),
    );
    expect([...out]).toEqual([CUDNN_DATA_HALF, 2, 3, 5, 7, 105, 1, 21, 3]);
    expect(dnn().cudnnDestroyTensorDescriptor(tensor)).toBe(0);
  });

  test('doubles reach a descriptor', () => {
    const lrn = outWord(dnn().cudnnCreateLRNDescriptor);
    expect(dnn().cudnnSetLRNDescriptor(lrn, 5, 0.1, 0.75, 2.5)).toBe(0);
    const out = new Float64Array(3);
    const size = outInt((n) =>
      dnn().cudnnGetLRNDescriptor(lrn, n, out, out.subarray(1), out.subarray(2)),
    );
    expect([size, ...out]).toEqual([5, 0.1, 0.75, 2.5]);
    expect(dnn().cudnnDestroyLRNDescriptor(lrn)).toBe(0);
  });

  test("a background failure can be explained from its thread's last error", async () => {
    const type = raw.cudnnBackendDescriptorType_t.CUDNN_BACKEND_TENSOR_DESCRIPTOR;
    const tensor = outWord((out) => dnn().cudnnBackendCreateDescriptor(type, out));
    const message = Buffer.alloc(1024);
    const [status] = await backend().run([
      dnn().cudnnBackendFinalize.prepare(tensor),
      dnn().cudnnGetLastErrorString.prepare(message, message.length),
    ]);
    expect(dnn().cudnnGetErrorString(status as number)).toMatch(/^CUDNN_STATUS_BAD_PARAM/);
    expect(message.toString()).toMatch(/dims/i);
    expect(dnn().cudnnBackendDestroyDescriptor(tensor)).toBe(0);
  });
}

const INCREMENT_PTX = `.version 7.0
.target sm_75
.address_size 64
.visible .entry increment(.param .u64 data) {
  .reg .b64 at; .reg .b16 value;
  ld.param.u64 at, [data]; ld.u8 value, [at]; add.u16 value, value, 1; st.u8 [at], value; ret;
}\0`;

function testDriver(backend: () => Backend): void {
  test('context, memory and JIT linking together run a kernel', () => {
    const { context, memory, jit } = raw.interfacesOf(backend());
    const ok = (status: number): void => expect(status).toBe(0);
    ok(context.cuInit(0));
    ok(context.cuCtxSetCurrent(outWord((out) => ok(context.cuDevicePrimaryCtxRetain(out, 0)))));
    const link = outWord((out) => ok(jit.cuLinkCreate_v2(0, null, null, out)));
    const ptx = Buffer.from(INCREMENT_PTX);
    const { CU_JIT_INPUT_PTX } = raw.CUjitInputType;
    ok(jit.cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, ptx, ptx.length, 'increment', 0, null, null));
    const cubin = outWord((out) => ok(jit.cuLinkComplete(link, out, new BigUint64Array(1))));
    const module = outWord((out) => ok(jit.cuModuleLoadData(out, cubin)));
    const kernel = outWord((out) => ok(jit.cuModuleGetFunction(out, module, 'increment')));

    const input = randomBytes(64);
    const output = new Uint8Array(64);
    const data = BigUint64Array.of(outWord((out) => ok(memory.cuMemAllocManaged(out, 64, 1))));
    const [address = 0n] = data;
    const gpu = cStruct(raw.CUmemLocationLayout, { type: 1, id: 0 });
    ok(memory.cuMemcpyHtoD_v2(address, input, 64));
    ok(memory.cuMemPrefetchAsync_v2(address, 64, gpu, 0, null));
    const parameters = BigUint64Array.of(backend().addressOf(data));
    ok(context.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, null, parameters, null));
    ok(memory.cuMemcpyDtoH_v2(output, data[0] as bigint, 64));
    expect(output).toEqual(input.map((byte, index) => (index === 0 ? byte + 1 : byte)));

    ok(memory.cuMemFree_v2(address));
    ok(jit.cuModuleUnload(module));
    ok(jit.cuLinkDestroy(link));
    ok(context.cuDevicePrimaryCtxRelease_v2(0));
  });
}

/** The four interfaces, against NVIDIA's own libraries. */
export function testInterfaces(backend: () => Backend): void {
  // The stub has the driver's soname, so it must not be loaded beside a real one.
  if (needs.gpu.missing)
    describeWith("NVIDIA's driver stub", [needs.driverStub], () => testStub(backend));
  describeWith('cuDNN', [needs.cudnn, needs.cublas, needs.nvrtc], () => testDnn(backend));
  describeWith('the driver', [needs.gpu], () => testDriver(backend));
}
