// What `console.log` shows of each class. Nothing here touches the device or throws once disposed.
import { inspectAs, spellParameters } from '@warpline/core/internal';
import type { Context } from './context.ts';
import type { Device } from './device.ts';
import type { Kernel } from './kernels/kernel.ts';
import type { Module } from './kernels/module.ts';
import type { DeviceArray } from './memory/device-array.ts';
import type { ObjectCode } from './object-code.ts';
import type { Event } from './streams/event.ts';
import type { Graph } from './streams/graph.ts';
import type { Stream } from './streams/stream.ts';

type Class<T> = { readonly prototype: T };

const MOST_KERNELS_SHOWN = 8;

function kernelNames({ kernels }: ObjectCode): string[] | undefined {
  const names = kernels.slice(0, MOST_KERNELS_SHOWN).map(({ name }) => name);
  if (kernels.length > names.length) names.push(`and ${kernels.length - names.length} more`);
  return names.length > 0 ? names : undefined;
}

export function inspectDevice(type: Class<Device>): void {
  inspectAs(type, ({ ordinal, name, arch, totalBytes }) => ({ ordinal, name, arch, totalBytes }));
}

export function inspectContext(type: Class<Context>): void {
  inspectAs(type, ({ device, backend, fault }) => ({
    device: device.ordinal,
    name: device.name,
    backend: backend.name,
    fault: fault?.statusName,
  }));
}

export function inspectDeviceArray(type: Class<DeviceArray>): void {
  inspectAs(type, ({ dtype, length, context }) => ({
    dtype,
    length,
    device: context.device.ordinal,
  }));
}

export function inspectStream(type: Class<Stream>): void {
  inspectAs(type, ({ priority, context }) => ({ priority, device: context.device.ordinal }));
}

export function inspectEvent(type: Class<Event>): void {
  inspectAs(type, ({ timing, context }) => ({ timing, device: context.device.ordinal }));
}

export function inspectGraph(type: Class<Graph>): void {
  inspectAs(type, ({ nodeCount, context }) => ({ nodeCount, device: context.device.ordinal }));
}

export function inspectObjectCode(type: Class<ObjectCode>): void {
  inspectAs(type, (code) => ({
    name: code.name,
    kind: code.kind,
    byteLength: code.bytes.length,
    kernels: kernelNames(code),
  }));
}

export function inspectModule(type: Class<Module>): void {
  inspectAs(type, ({ code, context }) => ({
    name: code.name,
    kernels: kernelNames(code),
    device: context.device.ordinal,
  }));
}

export function inspectKernel(type: Class<Kernel>): void {
  inspectAs(
    type,
    ({ name, parameters }) => ({ name, parameters: spellParameters(parameters) }),
    ({ module }) => module.disposed,
  );
}

/** For a class with nothing worth showing, whose own fields are no business of the user's. */
export function inspectOpaque(type: Class<object>): void {
  inspectAs(type, () => ({}));
}
