import { objectsBehind, placesOf, targetsOf, treeOf } from '../analyse/aliases.ts';
import { typeOf } from '../evaluate/typing.ts';
import { code, joined } from '../lexer.ts';
import { parseOperand } from '../parse/expressions.ts';
import { ifUnderstood } from '../parse/not-understood.ts';
import { readTypeName } from '../parse/type-words.ts';
import { fail } from '../source.ts';
import type {
  FunctionDeclaration,
  Overloads,
  Program,
  Token,
  Tokens,
  Variable,
} from '../syntax.ts';
import { append, closingOf, splitAtCommas } from '../tokens.ts';
import { elementOf } from '../types.ts';
import { decisive, FieldTargets } from './field-spaces.ts';

/** An address space of OpenCL. The private one needs no word. */
export type Space = '__global' | '__local' | '__constant' | '';

/** A helper for one choice of spaces: OpenCL has no pointer that can lead into any of them. */
export interface Instance {
  readonly name: string;
  readonly overloads: Overloads;
  /** For each parameter. */
  readonly spaces: readonly Space[];
}

const DESCRIPTIONS: Readonly<Record<Space, string>> = {
  __global: 'global memory',
  __local: 'a @shared array',
  __constant: 'a file-level constant',
  '': 'a local variable',
};

export const isPointer = ({ type }: Variable): boolean => elementOf(type).kind === 'pointer';

function homeOf({ storage, isGlobalPointer }: Variable): Space {
  if (storage === 'pointee' || (storage === 'member' && isGlobalPointer)) return '__global';
  return storage === 'shared' ? '__local' : storage === 'file' ? '__constant' : '';
}

/** Works out the address space of each pointer, and which versions of the helpers that calls for. */
export class AddressSpaces {
  /** In the order in which they were first called. */
  readonly instances: Instance[] = [];
  readonly #byKey = new Map<Overloads, Map<string, Instance>>();
  /** The spaces of the pointer parameters of the helper being written. */
  #bound = new Map<Variable, Space>();
  readonly #program: Program;
  #fieldTargets: FieldTargets | undefined;
  readonly #fieldSpaces = new Map<Variable, Space>();

  constructor(program: Program) {
    this.#program = program;
  }

  enter({ parameters }: FunctionDeclaration, spaces: readonly Space[]): void {
    this.#bound = new Map(
      parameters.flatMap(({ pointee }, index) => (pointee ? [[pointee, spaces[index] ?? '']] : [])),
    );
  }

  instancesOf(overloads: Overloads): Instance[] {
    return [...(this.#byKey.get(overloads)?.values() ?? [])];
  }

  instanceFor(name: string, overloads: Overloads, spaces: readonly Space[]): Instance {
    const known = this.#byKey.get(overloads) ?? new Map<string, Instance>();
    this.#byKey.set(overloads, known);
    const key = spaces.join();
    let instance = known.get(key);
    if (!instance) {
      instance = { name: `_okl_${name}_v${this.instances.length}`, overloads, spaces };
      known.set(key, instance);
      this.instances.push(instance);
    }
    return instance;
  }

  spaceOf(objects: readonly Variable[], at: Token): Space {
    return this.#soleSpace(
      decisive(objects).map((object) => this.spaceOfObject(object)),
      at,
    );
  }

  #soleSpace(spaces: readonly Space[], at: Token): Space {
    const [space = '', other] = new Set(spaces);
    if (other === undefined) return space;
    return fail(
      at,
      `in OpenCL one pointer cannot lead both into ${DESCRIPTIONS[space]} and into ${DESCRIPTIONS[other]}; use a pointer for each`,
    );
  }

  spaceOfObject(object: Variable): Space {
    if (object.storage === 'member') return this.#spaceOfField(object);
    return this.#bound.get(object) ?? homeOf(object);
  }

  /** A struct is defined once, so each of its pointers has one space in the whole program. */
  #spaceOfField(field: Variable): Space {
    this.#fieldTargets ??= new FieldTargets(this.#program);
    const space =
      this.#fieldSpaces.get(field) ??
      this.#soleSpace(this.#fieldTargets.of(field).map(homeOf), field.at);
    this.#fieldSpaces.set(field, space);
    return space;
  }

  /** The space that a pointer or a reference leads into. */
  spaceBehind(variable: Variable): Space {
    if (variable.isGlobalPointer) return '__global';
    if (variable.storage === 'member') return this.#spaceOfField(variable);
    if (variable.value[0]?.kind === 'string') return '__constant';
    return this.spaceOf(objectsBehind(variable), variable.at);
  }

  /** Gives pointer casts their spaces, and calls their instances. References become pointers. */
  apply(tokens: Tokens): Tokens {
    const result: Token[] = [];
    for (let index = 0; index < tokens.length; index++) {
      const token = tokens[index] as Token;
      const { meaning } = token;
      const lane = token.text === '&' ? this.#addressOfLane(tokens, index) : undefined;
      if (meaning?.kind === 'function' && tokens[index + 1]?.text === '(') {
        const close = closingOf(tokens, index + 1);
        append(result, this.#call(token, meaning, splitAtCommas(tokens.slice(index + 2, close))));
        index = close;
      } else if (lane) {
        append(result, lane.address);
        index = lane.end - 1;
      } else if (meaning?.kind === 'variable' && meaning.isReference)
        append(result, code` (*${token})`);
      else {
        result.push(token);
        if (token.text === '(') append(result, this.#spaceOfCast(tokens, index));
      }
    }
    return result;
  }

  /** OpenCL refuses `&vector.x`, so the lane is reached from the vector's address. */
  #addressOfLane(tokens: Tokens, ampersand: number): { address: Tokens; end: number } | undefined {
    const operand = ifUnderstood(() => parseOperand(tokens, ampersand + 1));
    if (operand?.kind !== 'member') return undefined;
    const { base, at, field } = operand;
    const type = typeOf(base);
    const vector = at.text === '->' && type.kind === 'pointer' ? type.target : type;
    if (vector.kind !== 'record' || !vector.lane) return undefined;
    const before = tokens[ampersand - 1];
    const followsCast = before?.text === ')' && tokens[ampersand - 2]?.text === '*';
    const isBitwise = before && (before.kind !== 'punctuator' || /^[)\]]$/.test(before.text));
    if (isBitwise && !followsCast && before.text !== 'return') return undefined;
    const whole = code`${at.text === '.' ? '&' : ''}(${this.apply(tokens.slice(base.from, base.to))})`;
    const space = this.spaceOf(placesOf(operand), at);
    const address = code`((${space} ${vector.lane.name} *)${whole} + ${'xyzw'.indexOf(field)})`;
    return { address, end: operand.to };
  }

  #spaceOfCast(tokens: Tokens, open: number): Tokens {
    const reading = readTypeName(tokens, open + 1);
    if (reading?.type.kind !== 'pointer' || tokens[reading.end]?.text !== ')') return [];
    const cast = ifUnderstood(() => parseOperand(tokens, open));
    return cast ? code`${this.spaceOf(targetsOf(cast), cast.at)}` : [];
  }

  #call(name: Token, overloads: Overloads, values: readonly Tokens[]): Tokens {
    const candidates = overloads.declarations.filter(
      ({ parameters }) => parameters.length >= values.length,
    );
    const all = [...values];
    for (const { value } of candidates[0]?.parameters.slice(values.length) ?? [])
      if (value.length > 0) all.push(value);
    const spaces: Space[] = [];
    const passed = all.map((value, index) => {
      const parameters = candidates.flatMap((each) => each.parameters[index] ?? []);
      const byReference = parameters.some(({ isReference }) => isReference);
      const tree = byReference || parameters.some(isPointer) ? treeOf(value) : undefined;
      const space = tree
        ? this.spaceOf(byReference ? placesOf(tree) : targetsOf(tree), tree.at)
        : '';
      spaces.push(value[0]?.kind === 'string' ? '__constant' : space);
      return this.apply(byReference ? code`&(${value})` : value);
    });
    return code` ${name.respelled(this.instanceFor(name.text, overloads, spaces).name)}(${joined(passed, ',')})`;
  }
}
