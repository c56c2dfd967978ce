import { bytesPerElement, type DType } from '@warpline/core';
import { apply, cast, constant, kindOf, type Node, rangeOf } from '@warpline/fusion';

/** The floats among `nodes` in the type of their arithmetic: f64 if any is, and otherwise f32. */
export function widened<const Nodes extends readonly Node[]>(
  nodes: Nodes,
): { [At in keyof Nodes]: Node } {
  const dtype = nodes.some((node) => node.dtype === 'f64') ? 'f64' : 'f32';
  return nodes.map((node) => (kindOf(node.dtype) === 'float' ? cast(node, dtype) : node)) as never;
}

/** A cast as cuDNN makes it: to an integer type it rounds to nearest, and saturates. */
export function converted(x: Node, dtype: DType): Node {
  const isToInteger = kindOf(dtype) === 'signed' || kindOf(dtype) === 'unsigned';
  if (x.dtype === dtype || x.dtype === 'bool' || !isToInteger) return cast(x, dtype);
  if (kindOf(x.dtype) === 'float') return cast(apply('round', ...widened([x])), dtype);
  if (bytesPerElement(dtype) > bytesPerElement(x.dtype)) return cast(x, dtype);
  const wide = cast(x, x.dtype === 'i64' ? 'i64' : 'i32');
  const [least, greatest] = rangeOf(dtype).map((limit) => constant(wide.dtype, limit)) as [
    Node,
    Node,
  ];
  return cast(apply('min', apply('max', wide, least), greatest), dtype);
}
