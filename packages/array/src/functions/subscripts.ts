// The subscripts of `einsum`.
import { ArgumentError } from '@warpline/core';
import { checkInteger, describe, type Shape, showShape } from '@warpline/core/library';
import { MOST_AXES } from '../operands.ts';

const ELLIPSIS = '...';

/** A letter or an ellipsis, and where it is in the text. */
interface Token {
  readonly text: string;
  readonly position: number;
}

/** A label for each axis. The axes under an ellipsis are numbered from the last, so that they broadcast. */
export interface Subscripts {
  readonly inputs: readonly (readonly string[])[];
  readonly output: readonly string[];
}

function malformed(subscripts: string, expected: string, { text, position }: Token): Error {
  const received = `'${text}' at position ${position} of ${describe(subscripts)}`;
  return new ArgumentError('subscripts', expected, received);
}

function tokenize(subscripts: string): { inputs: Token[][]; output: Token[] | undefined } {
  let term: Token[] = [];
  const inputs = [term];
  let output: Token[] | undefined;
  for (const { 0: text, index: position } of subscripts.matchAll(/\.{3}|->|\S/gu)) {
    const token = { text, position };
    if (text === ',' || text === '->') {
      if (output) throw malformed(subscripts, "one term after '->'", token);
      term = [];
      if (text === ',') inputs.push(term);
      else output = term;
    } else if (text === ELLIPSIS && term.some((each) => each.text === ELLIPSIS)) {
      throw malformed(subscripts, "terms with at most one '...' each", token);
    } else if (text === ELLIPSIS || /^[a-zA-Z]$/.test(text)) term.push(token);
    else throw malformed(subscripts, "made of letters, ',', '...' and '->'", token);
  }
  return { inputs, output };
}

const isLetter = (label: string): boolean => !label.startsWith(ELLIPSIS);

function expand(term: readonly Token[], hidden: number): string[] {
  const numbered = Array.from({ length: hidden }, (_, at) => `${ELLIPSIS}${hidden - at}`);
  return term.flatMap(({ text }) => (text === ELLIPSIS ? numbered : text));
}

function labelsOf(term: readonly Token[], shape: Shape, operand: number): string[] {
  const letters = term.filter(({ text }) => isLetter(text)).length;
  const labels = expand(term, Math.max(shape.length - letters, 0));
  if (labels.length === shape.length) return labels;
  const written = term.map(({ text }) => text).join('');
  const expected = `of ${letters < term.length ? 'at least ' : ''}${letters} axes, for '${written}'`;
  throw new ArgumentError(`Operand ${operand} of einsum`, expected, `shape ${showShape(shape)}`);
}

/** Size 1 broadcasts between operands, but not along a diagonal. */
function checkSizes(inputs: Subscripts['inputs'], shapes: readonly Shape[]): void {
  const sizes = new Map<string, number>();
  for (const [operand, labels] of inputs.entries()) {
    const shape = shapes[operand] as Shape;
    for (const [axis, label] of labels.entries()) {
      const [size, first] = [shape[axis] as number, labels.indexOf(label)];
      const wanted = first < axis ? shape[first] : size === 1 ? 1 : (sizes.get(label) ?? size);
      if (size !== wanted) {
        const name = isLetter(label) ? label : ELLIPSIS;
        const expected = `of size ${wanted}, as '${name}' is before`;
        throw new ArgumentError(
          `Axis ${axis} of operand ${operand} of einsum`,
          expected,
          `${size}`,
        );
      }
      if (size !== 1) sizes.set(label, size);
    }
  }
}

/** Checks the subscripts against the shapes of the operands. */
export function parseSubscripts(subscripts: unknown, shapes: readonly Shape[]): Subscripts {
  if (typeof subscripts !== 'string') {
    throw new ArgumentError('subscripts', "a string such as 'ij,jk->ik'", describe(subscripts));
  }
  const terms = tokenize(subscripts);
  if (terms.inputs.length !== shapes.length) {
    const expected = `${terms.inputs.length}, for ${describe(subscripts)}`;
    throw new ArgumentError('The number of operands of einsum', expected, `${shapes.length}`);
  }
  const inputs = terms.inputs.map((term, at) => labelsOf(term, shapes[at] as Shape, at));
  checkSizes(inputs, shapes);
  const all = inputs.flat();
  const hidden = new Set(all.filter((label) => !isLetter(label))).size;
  const single = all.filter(
    (each) => isLetter(each) && all.indexOf(each) === all.lastIndexOf(each),
  );
  const term = terms.output ?? [ELLIPSIS, ...single.sort()].map((text) => ({ text, position: 0 }));
  for (const [at, token] of term.entries()) {
    if (isLetter(token.text) && !all.includes(token.text)) {
      throw malformed(subscripts, 'an output whose labels are among the inputs', token);
    }
    if (term.findIndex(({ text }) => text === token.text) < at) {
      throw malformed(subscripts, 'an output with distinct labels', token);
    }
  }
  if (hidden > 0 && term.every(({ text }) => isLetter(text))) {
    const arrow = { text: '->', position: subscripts.indexOf('->') };
    throw malformed(subscripts, "an output with '...', since the inputs have axes there", arrow);
  }
  const output = expand(term, hidden);
  checkInteger(output.length, 'The number of axes of the output', 0, MOST_AXES);
  return { inputs, output };
}
