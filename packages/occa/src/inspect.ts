// What `console.log` shows of each public class.
import { inspectAs, spellParameters } from '@warpline/core/internal';
import type { Device } from './device.ts';
import type { Kernel } from './kernel.ts';
import type { DeviceMemory } from './memory.ts';
import type { Stream, StreamTag } from './stream.ts';

type Class<T> = { readonly prototype: T };

export function inspectDevice(type: Class<Device>): void {
  inspectAs(type, ({ mode, name, engine, backend, allocatedBytes }) => ({
    mode,
    name,
    engine,
    backend: backend.name,
    allocatedBytes,
  }));
}

export function inspectMemory(type: Class<DeviceMemory>): void {
  inspectAs(type, ({ dtype, length, byteOffset, properties, device }) => ({
    dtype,
    length,
    byteOffset: byteOffset || undefined,
    ...Object.fromEntries(Object.entries(properties).filter(([, holds]) => holds)),
    mode: device.mode,
  }));
}

export function inspectKernel(type: Class<Kernel>): void {
  inspectAs(type, ({ name, parameters, device }) => ({
    name,
    parameters: spellParameters(parameters),
    mode: device.mode,
  }));
}

export function inspectStream(type: Class<Stream>): void {
  inspectAs(type, (stream) => ({
    mode: stream.device.mode,
    default: stream === stream.device.defaultStream,
    current: stream === stream.device.stream,
  }));
}

export function inspectTag(type: Class<StreamTag>): void {
  inspectAs(type, ({ device }) => ({ mode: device.mode }));
}
