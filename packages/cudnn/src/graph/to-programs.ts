// Turns the values that a definition returns into programs.
import { ArgumentError } from '@warpline/core';
import { sameStrides } from '@warpline/core/library';
import { topologicalOrder } from '@warpline/fusion';
import { TensorDescriptor } from '../tensor-descriptor.ts';
import {
  connected,
  isContraction,
  mapPorts,
  type Program,
  type Slot,
  type Step,
} from './program.ts';
import { fitsRoutine } from './routine-fit.ts';
import { computeType, type Node, type Value } from './value.ts';

/** The nodes that `results` depend on, each after those that it reads. */
function nodesInOrder(results: readonly Value[]): Node[] {
  const partsOf = (item: Value | Node): (Value | Node)[] => {
    if (!('source' in item)) return connected(item.inputs);
    return 'node' in item.source
      ? [item.source.node, ...(item.companion ? [item.companion] : [])]
      : [];
  };
  return topologicalOrder<Value | Node>(results, partsOf).filter(
    (item): item is Node => !('source' in item),
  );
}

function storedSlots(outputs: Readonly<Record<string, Value>>): Map<Value, Slot> {
  const stored = new Map<Value, Slot>();
  for (const [name, output] of Object.entries(outputs)) {
    const value = 'stored' in output.source ? output.source.stored : output;
    if (!('node' in value.source) || stored.has(value)) {
      const received = 'an input or another output; copy it with ops.transform';
      throw new ArgumentError(`The output ${name}`, 'a newly computed value', received);
    }
    stored.set(value, { descriptor: output.descriptor, dtype: output.dtype, name });
  }
  return stored;
}

function unstoredSlot(value: Value, isRounded: boolean): Slot {
  const { descriptor, dtype, source } = value;
  if ('input' in source) return { descriptor, dtype, name: source.input };
  if ('constant' in source) return { descriptor, dtype, constant: [...source.constant] };
  return { descriptor, dtype: isRounded ? dtype : computeType(dtype) };
}

function asRoutine(value: Value, output: Slot): Program | undefined {
  if (!value.routine?.operands.every(({ source }) => 'input' in source)) return undefined;
  const slots = [...value.routine.operands.map((operand) => unstoredSlot(operand, true)), output];
  const program = { slots, steps: [], routine: value.routine.call };
  return output.dtype === value.dtype && fitsRoutine(program) ? program : undefined;
}

function asEquivalent({ equivalent, descriptor }: Value, output: Slot): Program | undefined {
  const { dtype, shape, strides, alignment } = output.descriptor;
  if (!equivalent || dtype !== descriptor.dtype) return undefined;
  if (!sameStrides(shape, strides, descriptor.strides)) return undefined;
  const { order } = equivalent.descriptor;
  const view = new TensorDescriptor(dtype, equivalent.shape, order, undefined, alignment);
  return asSteps(new Map([[equivalent, { ...output, descriptor: view }]]));
}

function asSteps(stored: Map<Value, Slot>): Program {
  const nodes = nodesInOrder([...stored.keys()]);
  // Tensor cores take their operands in the narrow type.
  const multiplied = new Set(
    nodes.filter(isContraction).flatMap(({ inputs }) => connected(inputs)),
  );
  const positions = new Map<Value, number>();
  const slots: Slot[] = [];
  const positionOf = (value: Value): number => {
    if (!positions.has(value)) {
      positions.set(value, slots.length);
      slots.push(
        stored.get(value) ?? unstoredSlot(value, value.isRounded || multiplied.has(value)),
      );
    }
    return positions.get(value) as number;
  };
  const steps = nodes.map((node): Step => {
    const routine = connected(node.outputs)[0]?.routine;
    const extras = routine?.priority === 'only' && { parameters: routine.call };
    const inputs = mapPorts(node.inputs, positionOf);
    return { ...node, ...extras, inputs, outputs: mapPorts(node.outputs, positionOf) };
  });
  return { slots, steps };
}

/**
 * The graph in cuDNN's terms, and any substitute. Saved algorithms know a graph by a digest of
 * these, and name one by its position, so what this gives for a graph must never change.
 */
export function toPrograms(outputs: Readonly<Record<string, Value>>): Program[] {
  const stored = storedSlots(outputs);
  const [only, ...others] = stored;
  if (!only || others.length > 0) return [asSteps(stored)];
  const routine = asRoutine(...only);
  const priority = only[0].routine?.priority;
  if (routine && priority !== 'last') return [routine];
  return [asSteps(stored), routine ?? asEquivalent(...only)].filter((form) => form !== undefined);
}
