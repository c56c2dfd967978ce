import { tokenize } from '../lexer.ts';
import { LIBRARY_CONSTANTS } from '../library.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { parseExpression } from '../parse/expressions.ts';
import { NotUnderstood } from '../parse/not-understood.ts';
import type { Token, Tokens, Variable } from '../syntax.ts';
import { canPoint, SCALARS, sizeOf, type Type, VECTORS, VOID } from '../types.ts';
import { commonType, constant, converted, operate, scalarTypeOf, truthOf } from './arithmetic.ts';
import { Environment, type HelperCaller } from './environment.ts';
import { callLibrary } from './library-calls.ts';
import { typeOf } from './typing.ts';
import {
  type Computation,
  type Frame,
  load,
  NULL_POINTER,
  readLiteral,
  store,
  type Value,
} from './values.ts';

const MOST_HOST_OBJECT_BYTES = 2 ** 20;
const FOLLOWS_POINTER = 'device memory can be read and written only inside an @outer loop';

type Of<K extends Expression['kind']> = Expression & { kind: K };

/** Something that can be assigned to. `find` evaluates its indices, once. */
interface Target {
  readonly type: Type;
  find(frame: Frame): { get(): Value; set(value: Value): void };
}

/** A struct, a vector or an array from a list of values; what the list leaves out is zero. */
export function build(
  type: Type,
  values: readonly Expression[],
  at: Token,
  environment: Environment,
): Computation {
  const [first] = values;
  if (type.kind === 'scalar' || type.kind === 'pointer') {
    if (values[1]) throw new NotUnderstood(values[1].at, 'too many values');
    return first
      ? initialize(type, first, environment)
      : converted(constant(SCALARS.i32, 0), type, at);
  }
  const size = sizeOf(type);
  if (size === undefined || size > MOST_HOST_OBJECT_BYTES || canPoint(type)) {
    throw new NotUnderstood(at, 'this type is beyond host code');
  }
  const fields = type.kind === 'record' ? [...type.fields.values()] : [];
  const members = values.map((value, index) => {
    const inArray = type.kind === 'array' && index < (type.length as number);
    const field = inArray
      ? { type: type.element, offset: index * (sizeOf(type.element) as number) }
      : fields[index];
    if (!field) throw new NotUnderstood(value.at, 'too many values');
    return { ...field, run: initialize(field.type, value, environment).run };
  });
  return {
    type,
    run(frame) {
      const bytes = new DataView(new ArrayBuffer(size));
      for (const member of members) store(member.type, bytes, member.offset, member.run(frame));
      return bytes;
    },
  };
}

/** The value that an object of `type` gets from an initializer, which may be a list in braces. */
export function initialize(type: Type, value: Expression, environment: Environment): Computation {
  if (value.kind === 'list' && !value.type) return build(type, value.values, value.at, environment);
  return converted(compile(value, environment), type, value.at);
}

const tables = new WeakMap<Variable, Computation | undefined>();

/** A file-level `const` array or struct. It is computed once. */
export function tableOf(variable: Variable, callHelper: HelperCaller): Computation | undefined {
  const tokens = variable.value;
  if (!tables.has(variable) && variable.isConst && tokens.length > 0) {
    tables.set(variable, undefined);
    const value = initialize(
      variable.type,
      parseExpression(tokens),
      new Environment(callHelper),
    ).run([]);
    tables.set(variable, { type: variable.type, run: () => value });
  }
  return tables.get(variable);
}

function compileName({ at }: Expression, environment: Environment): Computation {
  const { meaning, text } = at;
  if (meaning?.kind === 'variable') {
    const slot = environment.slots.get(meaning);
    const { type, storage } = meaning;
    if (meaning.constant !== undefined && type.kind === 'scalar')
      return constant(type, meaning.constant);
    if (slot) {
      const { index } = slot;
      return { type: slot.type, run: (frame) => frame[index] as Value };
    }
    const isTable = storage === 'file' && type.kind !== 'scalar';
    const value = isTable
      ? tableOf(meaning, environment.callHelper)
      : environment.substitute?.(meaning);
    if (value) return value;
    throw new NotUnderstood(at, `the value of ${text} is not known on the host`);
  }
  if (text === 'true' || text === 'false') return constant(SCALARS.bool, Number(text === 'true'));
  if (text === 'nullptr')
    return { type: { kind: 'pointer', target: VOID, toConst: false }, run: () => NULL_POINTER };
  const definition = LIBRARY_CONSTANTS.get(text);
  if (definition) return compileTokens(tokenize(definition), environment);
  throw new NotUnderstood(at, meaning ? `${text} is not a value` : `${text} is not declared`);
}

function memberOf(expression: Of<'index' | 'member'>, environment: Environment): Target {
  const { at } = expression;
  const whole = compile(expression.base, environment);
  if (whole.type.kind === 'pointer') throw new NotUnderstood(at, FOLLOWS_POINTER);
  let type: Type | undefined;
  let offsetIn: (frame: Frame) => number;
  if (expression.kind === 'member') {
    const field =
      whole.type.kind === 'record' ? whole.type.fields.get(expression.field) : undefined;
    type = field?.type;
    offsetIn = () => field?.offset as number;
  } else {
    const index = converted(compile(expression.index, environment), SCALARS.i64, at).run;
    const { element, length = 0 } =
      whole.type.kind === 'array' ? whole.type : { element: undefined };
    type = element;
    offsetIn = (frame) => {
      const position = Number(index(frame));
      if (position >= 0 && position < length) return position * (sizeOf(element as Type) as number);
      throw new NotUnderstood(at, `index ${position} is outside an array of ${length}`);
    };
  }
  if (!type || type.kind === 'pointer')
    throw new NotUnderstood(at, 'this member is beyond host code');
  const member = type;
  return {
    type,
    find(frame) {
      const bytes = whole.run(frame) as DataView;
      const offset = offsetIn(frame);
      return {
        get: () => load(member, bytes, offset),
        set: (value) => store(member, bytes, offset, value),
      };
    },
  };
}

function targetOf(expression: Expression, environment: Environment): Target {
  const { at } = expression;
  if (expression.kind === 'index' || expression.kind === 'member') {
    targetOf(expression.base, environment);
    return memberOf(expression, environment);
  }
  const variable =
    expression.kind === 'name' && at.meaning?.kind === 'variable' ? at.meaning : undefined;
  const slot = variable && environment.slots.get(variable);
  if (at.text === '*' || compile(expression, environment).type.kind === 'pointer') {
    if (!slot || variable.isConst) throw new NotUnderstood(at, FOLLOWS_POINTER);
  }
  if (!slot || variable.isConst) throw new NotUnderstood(at, `${at.text} cannot be assigned to`);
  const { index, type } = slot;
  return {
    type,
    find: (frame) => ({
      get: () => frame[index] as Value,
      set(value) {
        frame[index] = value;
      },
    }),
  };
}

function compileChange(
  expression: Of<'assignment' | 'prefix' | 'postfix'>,
  environment: Environment,
): Computation {
  const { at, kind } = expression;
  const { type, find } = targetOf(
    kind === 'assignment' ? expression.left : expression.operand,
    environment,
  );
  let old: Value = 0;
  let next: Computation;
  if (kind === 'assignment' && at.text === '=')
    next = initialize(type, expression.right, environment);
  else {
    const operand =
      kind === 'assignment' ? compile(expression.right, environment) : constant(SCALARS.i32, 1);
    next = converted(
      operate(at.text.slice(0, -1), { type, run: () => old }, operand, at),
      type,
      at,
    );
  }
  return {
    type,
    run(frame) {
      const place = find(frame);
      old = place.get();
      const value = next.run(frame);
      place.set(value);
      return kind === 'postfix' ? old : value;
    },
  };
}

function compilePrefix(
  { at, operand }: Of<'prefix' | 'postfix'>,
  environment: Environment,
): Computation {
  if (at.text === '*') throw new NotUnderstood(at, FOLLOWS_POINTER);
  if (at.text === '&') {
    const base = operand.kind === 'index' ? compile(operand.base, environment) : undefined;
    if (operand.kind === 'index' && base?.type.kind === 'pointer') {
      return operate('+', base, compile(operand.index, environment), at);
    }
    throw new NotUnderstood(at, "a host variable's address cannot be taken");
  }
  const value = compile(operand, environment);
  if (at.text === '!') {
    const holds = truthOf(value, at);
    return { type: SCALARS.bool, run: (frame) => (holds(frame) ? 0 : 1) };
  }
  const type = commonType(scalarTypeOf(value, at));
  return operate(at.text === '~' ? '^' : '*', value, constant(type, at.text === '+' ? 1 : -1), at);
}

function compileBinary({ at, left, right }: Of<'binary'>, environment: Environment): Computation {
  const one = compile(left, environment);
  const two = compile(right, environment);
  if (at.text === ',') {
    return {
      type: two.type,
      run(frame) {
        one.run(frame);
        return two.run(frame);
      },
    };
  }
  if (at.text !== '&&' && at.text !== '||') return operate(at.text, one, two, at);
  const first = truthOf(one, at);
  const second = truthOf(two, at);
  const decisive = at.text === '||';
  return {
    type: SCALARS.bool,
    run: (frame) => Number(first(frame) === decisive ? decisive : second(frame)),
  };
}

function compileChoice({ at, test, yes, no }: Of<'choice'>, environment: Environment): Computation {
  const holds = truthOf(compile(test, environment), at);
  const one = compile(yes, environment);
  const two = compile(no, environment);
  let type = one.type.kind === 'scalar' ? two.type : one.type;
  if (one.type.kind === 'scalar' && two.type.kind === 'scalar')
    type = commonType(one.type, two.type);
  const ifYes = converted(one, type, at).run;
  const ifNo = converted(two, type, at).run;
  return { type, run: (frame) => (holds(frame) ? ifYes(frame) : ifNo(frame)) };
}

function compileCall({ at, callee, values }: Of<'call'>, environment: Environment): Computation {
  if (callee.kind !== 'name') throw new NotUnderstood(at, 'methods are beyond host code');
  const vector = at.meaning ? undefined : VECTORS.find(({ name }) => at.text === `make_${name}`);
  if (vector) return build(vector, values, at, environment);
  const computed = values.map((value) => compile(value, environment));
  if (at.meaning?.kind !== 'function') return callLibrary(at, computed);
  return environment.callHelper(at, at.meaning, callee.templateArguments, computed);
}

function compileNode(expression: Expression, environment: Environment): Computation {
  const { at } = expression;
  switch (expression.kind) {
    case 'literal': {
      const { type, value } = readLiteral(at, environment.widest);
      return constant(type, value);
    }
    case 'name':
      return compileName(expression, environment);
    case 'assignment':
      return compileChange(expression, environment);
    case 'binary':
      return compileBinary(expression, environment);
    case 'prefix':
    case 'postfix':
      return (at.text.length === 2 ? compileChange : compilePrefix)(expression, environment);
    case 'choice':
      return compileChoice(expression, environment);
    case 'call':
      return compileCall(expression, environment);
    case 'index':
    case 'member': {
      const { type, find } = memberOf(expression, environment);
      return { type, run: (frame) => find(frame).get() };
    }
    case 'cast':
      return initialize(environment.resolve(expression.type), expression.operand, environment);
    case 'list':
      return build(
        environment.resolve(expression.type ?? VOID),
        expression.values,
        at,
        environment,
      );
    case 'sizeof': {
      const size = sizeOf(
        environment.resolve(expression.type ?? typeOf(expression.operand as Expression)),
      );
      if (size === undefined)
        throw new NotUnderstood(at, 'the size of this type is not known on the host');
      return constant(SCALARS.u64, size);
    }
  }
}

/** Prepares an expression to run on the host with C's semantics. Throws {@link NotUnderstood}. */
export function compile(expression: Expression, environment: Environment): Computation {
  const value = compileNode(expression, environment);
  const narrow =
    environment.widest && value.type.kind === 'scalar' && (sizeOf(value.type) as number) < 8;
  return narrow && value.type !== SCALARS.f32
    ? converted(value, SCALARS.i64, expression.at)
    : value;
}

export function compileTokens(tokens: Tokens, environment: Environment): Computation {
  return compile(parseExpression(tokens), environment);
}
