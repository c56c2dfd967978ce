import { targetsOf, treeOf } from '../analyse/aliases.ts';
import type { DeviceKernel, Input } from '../launch/host-program.ts';
import { code, joined } from '../lexer.ts';
import type { AtomicUpdate } from '../lower/atomics.ts';
import { TAG_WORDS } from '../parse/type-words.ts';
import { fail } from '../source.ts';
import type {
  Axis,
  Barrier,
  Declaration,
  FunctionDeclaration,
  Item,
  Overloads,
  Simple,
  Statement,
  Token,
  Tokens,
  Variable,
} from '../syntax.ts';
import { append, textOf } from '../tokens.ts';
import { declarationOf, declaredBy, nameOf, variablesIn, walk } from '../tree.ts';
import { elementOf, SCALARS, type ScalarType, sizeOf, spell, type Type } from '../types.ts';
import { AddressSpaces, type Instance, isPointer } from './address-spaces.ts';
import { vectorsUsedBy } from './cpp-prelude.ts';
import { GpuEmitter, type HardwareIndex, OVERFLOW_NAME, offsetNameOf } from './gpu.ts';
import { literalOf, spellOpenClCall, withoutStd, withUniformMath } from './library-calls.ts';
import { type NanSpellings, redefineNan, withNanSpelled } from './nan.ts';
import {
  clashingNames,
  withCCasts,
  withConstantValues,
  withIntegerConditions,
  withOpenClWords,
  withScalarsOfLaneType,
} from './opencl-dialect.ts';
import { checkLayouts } from './opencl-layouts.ts';
import { openClPrelude } from './opencl-prelude.ts';
import { keepingNarrowType, withCppSizes, withNarrowArguments } from './opencl-types.ts';
import { Printer } from './printer.ts';

const MOST_INSTANCES = 10_000;

/** A variable's name where it is declared, which no later rewriting takes for a use. */
const declaredName = (variable: Variable): Tokens => [variable.at.respelled(variable.spelling)];

const lengthsOf = (type: Type): string =>
  type.kind === 'array' ? `[${type.length}]${lengthsOf(type.element)}` : '';

const NAN: NanSpellings = { float: '__builtin_nanf("")', double: '__builtin_nan("")' };

/** OpenCL C 1.2, with the extensions of Clang that its current implementations share. */
export class OpenClEmitter extends GpuEmitter {
  protected readonly typeOperator = '__typeof__';
  readonly #spaces = new AddressSpaces(this.unit.program);
  readonly #usesVectors = vectorsUsedBy(this.unit.program).length > 0;
  readonly #clashing = clashingNames(this.unit.program);

  emit(): string {
    const { program, names } = this.unit;
    // A helper's versions are known only once its callers have been written, so it gets a printer
    // of its own, in its place among the others.
    const printers = [this.printer];
    const printerOf = new Map<FunctionDeclaration, Printer>();
    // The hundreds of built-in functions would collide with many a constant.
    for (const item of program.items) {
      for (const variable of item.kind === 'declaration' ? item.variables : [])
        names.setApart(variable);
    }
    for (const item of program.items) {
      if (item.kind !== 'function' || item.isKernel) {
        this.#item(item);
        continue;
      }
      const own = new Printer();
      printerOf.set(item, own);
      this.printer = new Printer();
      printers.push(own, this.printer);
    }
    const { instances } = this.#spaces;
    let done = 0;
    const writeInstances = (): void => {
      for (; done < instances.length; done++) {
        const instance = instances[done] as Instance;
        for (const helper of instance.overloads.declarations) {
          if (done > MOST_INSTANCES)
            fail(helper.at, 'helpers are called with too many mixes of address spaces');
          this.printer = printerOf.get(helper) ?? this.printer;
          this.#helper(helper, instance);
        }
      }
    };
    writeInstances();
    // A helper that nothing calls is still compiled, so that no mistake in it goes unseen.
    for (const item of program.items.toReversed()) {
      if (item.kind !== 'function' || item.isKernel) continue;
      const overloads = item.at.meaning as Overloads;
      if (this.#spaces.instancesOf(overloads).length > 0) continue;
      this.#spaces.instanceFor(
        item.at.text,
        overloads,
        item.parameters.map((each) => (isPointer(each) ? '__global' : '')),
      );
      writeInstances();
    }
    return (
      openClPrelude(program, this.commonPrelude() + redefineNan(program, NAN), this.usesAtomics) +
      printers.map(({ text }) => text).join('')
    );
  }

  protected adapt(tokens: Tokens): Tokens {
    const inC = withCCasts(
      withUniformMath(
        withoutStd(
          withIntegerConditions(this.#withFieldSpaces(withNarrowArguments(withCppSizes(tokens)))),
          () => '',
        ),
        spellOpenClCall,
      ),
    );
    return withNanSpelled(withOpenClWords(this.#spaces.apply(inC), this.#clashing), NAN);
  }

  /** Declares the fields of a struct one by one, where one of them points into an address space. */
  #withFieldSpaces(tokens: Tokens): Tokens {
    const hasSpace = (each: Variable): boolean =>
      each.storage === 'member' && isPointer(each) && this.#spaces.spaceBehind(each) !== '';
    if (!variablesIn(tokens).some(hasSpace)) return tokens;
    const result: Token[] = [];
    let start = 0;
    for (const token of tokens) {
      const named = token.text === ';' ? variablesIn(result.slice(start)) : [];
      if (named.some(hasSpace) && result[start - 1]?.text !== '}') {
        const fields = named.filter(({ storage }) => storage === 'member');
        result.length = start;
        append(
          result,
          joined(
            fields.map((each) => this.parameterTokens(each)),
            ';',
          ),
        );
      }
      result.push(token);
      if (/^[{};]$/.test(token.text)) start = result.length;
    }
    return result;
  }

  protected hardware(role: 'outer' | 'inner', axis: Axis): HardwareIndex {
    const [index, count] =
      role === 'outer' ? ['get_group_id', 'get_num_groups'] : ['get_local_id', 'get_local_size'];
    return { index: `${index}(${axis})`, count: `${count}(${axis})` };
  }

  protected barrier({ at }: Barrier): void {
    this.line(at, code`barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);`);
  }

  protected isVisible({ places }: AtomicUpdate): boolean {
    return places.length === 0 || places.some((place) => this.#spaces.spaceOfObject(place) !== '');
  }

  protected override passThrough({ at, kind, tokens }: Simple): void {
    if (textOf(tokens) === 'using namespace std') return;
    const own = kind === 'simple' ? this.#arithmetic(tokens) : withConstantValues(tokens);
    this.#withTagAsType(at, kind === 'typedef' ? tokens : [], () => this.line(at, code`${own};`));
  }

  /** C does not let a tag stand for its type, so each that `specifiers` define gets a typedef. */
  #withTagAsType(at: Token, specifiers: Tokens, define: () => void): void {
    const brace = specifiers.findIndex(({ text }) => text === '{');
    const [keyword, tag] = brace < 2 ? [] : specifiers.slice(brace - 2, brace);
    const tagged =
      keyword && tag && TAG_WORDS.has(keyword.text) && specifiers.at(-1)?.text !== tag.text;
    const typedef = (): void =>
      this.line(at, tagged ? code`typedef ${keyword} ${tag} ${tag};` : []);
    // A struct may point to its own kind, and an enum cannot be named ahead.
    const steps = keyword?.text === 'enum' ? [define, typedef] : [typedef, define];
    for (const step of tagged ? steps : [define]) step();
  }

  protected override statement(statement: Statement): void {
    super.statement(
      statement.kind === 'jump'
        ? { ...statement, tokens: this.#arithmetic(statement.tokens) }
        : statement,
    );
  }

  protected override declaration(declaration: Declaration): void {
    const variables = declaration.variables.filter(({ storage }) => storage !== 'shared');
    if (variables.length === 0) return;
    this.#withTagAsType(declaration.at, declaration.specifiers, () => {
      // One declaration has one address space.
      const apart = variables.some((each) => isPointer(each) || each.isReference);
      for (const each of apart ? variables.map(declarationOf) : [{ ...declaration, variables }])
        super.declaration(each);
    });
  }

  protected override declarationTokens({ variables }: Declaration): Tokens {
    const leader = variables.find(isPointer) ?? (variables[0] as Variable);
    const declarators = variables.map((variable) => {
      const { isReference, initializer, value } = variable;
      if (isReference) return code`${this.#declarator(variable)} = &(${value})`;
      const isDeduced = variable.specifiers.some(({ text }) => text === 'auto');
      const typed = this.#arithmetic(isDeduced ? keepingNarrowType(value) : value);
      // C has neither `int a(1)` nor `int a{1}`.
      return code`${this.#declarator(variable)}${initializer.length > 0 ? code` = ${typed}` : []}`;
    });
    return code`${this.#specifiers(leader)} ${joined(declarators, ',')}`;
  }

  protected override parameterTokens(parameter: Variable): Tokens {
    return code`${this.#specifiers(parameter)} ${this.#declarator(parameter)}`;
  }

  #arithmetic(tokens: Tokens): Tokens {
    return this.#usesVectors ? withScalarsOfLaneType(tokens) : tokens;
  }

  #specifiers(variable: Variable): Tokens {
    const { specifiers, declarator, isConst, isReference, type } = variable;
    const kept = withConstantValues(specifiers).filter(({ text }) => text !== 'static' || !isConst);
    const deduced = specifiers.some(({ text }) => text === 'auto');
    const starred = declarator.some(({ text }) => text === '*');
    if (!isReference && (!isPointer(variable) || (deduced && !starred))) return kept;
    const space = this.#spaces.spaceBehind(variable);
    // A space before a typedef would apply to the pointer, and not to what it leads to.
    const hidden = deduced || !(starred || isReference);
    const spelled = hidden ? spell(elementOf(type)) : undefined;
    return code`${space} ${(starred ? spelled?.replace(/\*$/, '') : spelled) ?? kept}`;
  }

  #declarator(variable: Variable): Tokens {
    return withConstantValues(variable.declarator).flatMap((token) => {
      if (!variable.isReference) return token;
      if (token.meaning === variable) return declaredName(variable);
      return token.text === '&' ? token.respelled('*') : token;
    });
  }

  #item(item: Item): void {
    if (item.kind === 'function') {
      for (const kernel of this.deviceKernelsOf(item)) this.#kernel(item, kernel);
    } else if (item.kind === 'declaration')
      for (const variable of item.variables) this.#fileVariable(variable);
    else if (item.kind === 'verbatim' || item.kind === 'pragma')
      this.line(item.at, withConstantValues(item.tokens));
    else this.statement(item);
  }

  #fileVariable(variable: Variable): void {
    const { at, specifiers, initializer, constant, isConst, type } = variable;
    if (!isConst)
      fail(
        at,
        `OpenCL has only constants at file level: make ${at.text} const, or pass it as memory`,
      );
    const value =
      constant === undefined
        ? withConstantValues(initializer)
        : code` = ${literalOf(constant, type as ScalarType)}`;
    this.line(
      at,
      code`__constant ${withConstantValues(specifiers)} ${this.#declarator(variable)}${value};`,
    );
  }

  #helper(helper: FunctionDeclaration, { name, overloads, spaces }: Instance): void {
    if (helper.isKernel)
      fail(helper.at, `@kernel ${helper.at.text} cannot be called from a kernel`);
    if (helper.template[0])
      fail(helper.template[0], 'OpenCL has no templates; choose types with defines');
    if (helper.parameters.length !== spaces.length) return;
    if (this.#usesVectors) checkLayouts(helper.body ?? [], helper.result);
    this.#spaces.enter(helper, spaces);
    const overloaded = overloads.declarations.filter(({ body }) => body).length > 1;
    const { result, specifiers } = helper;
    const returned: Variable[] = [];
    walk(
      result.kind === 'pointer' ? (helper.body ?? overloads.declarations.at(-1)?.body ?? []) : [],
      (statement) => {
        const tree =
          statement.kind === 'jump' && statement.at.text === 'return'
            ? treeOf(statement.tokens)
            : undefined;
        if (tree) append(returned, targetsOf(tree));
      },
    );
    const prefix = `${overloaded ? '__attribute__((overloadable))' : ''} ${this.#spaces.spaceOf(returned, helper.at)}`;
    const plain = specifiers.filter(
      ({ text, kind }) => kind !== 'string' && !/^(?:extern|constexpr)$/.test(text),
    );
    this.function({ ...helper, specifiers: plain }, code`${prefix}`, helper.body, [
      helper.at.respelled(name),
    ]);
  }

  /** The parameters for one input, and the statement that turns them into the user's variable. */
  #receive(input: Input): { parameters: Tokens; statement: Tokens } {
    const { variable, type } = input;
    const carrier = this.unit.names.fresh(variable.at.text);
    if (type.kind === 'pointer') {
      // A buffer has no address to offset on the host, so a view comes as a buffer and an offset.
      const own =
        variable.storage === 'parameter'
          ? this.parameterTokens(variable)
          : code`__global ${this.inputTokens(input)}`;
      const qualified = `__global ${type.toConst ? 'const ' : ''}char *${variable.isRestrict ? 'restrict' : ''}`;
      return {
        parameters: code`${qualified} ${carrier}, const long ${`${carrier}_offset`}`,
        statement: code`${own} = (__global void *)(${carrier} + ${`${carrier}_offset`});`,
      };
    }
    const own = this.inputTokens(input);
    if (type.kind !== 'scalar' && !variable.isReference) return { parameters: own, statement: [] };
    // `bool` and `size_t` are not allowed as parameters.
    const carried =
      type.kind === 'scalar' ? SCALARS[type.dtype === 'bool' ? 'u8' : type.dtype] : type;
    const statement = variable.isReference
      ? code`${this.parameterTokens(variable)} = &${carrier};`
      : code`${own} = ${carrier};`;
    return { parameters: code`const ${spell(carried) as string} ${carrier}`, statement };
  }

  #kernel(declaration: FunctionDeclaration, kernel: DeviceKernel): void {
    const { at } = declaration;
    this.#spaces.enter(
      declaration,
      declaration.parameters.map(({ type }) => (type.kind === 'pointer' ? '__global' : '')),
    );
    const { inputs, offsetAxes, reportsOverflow, fixedShape, loop } = kernel;
    if (this.#usesVectors) checkLayouts([loop], declaration.result);
    const received = inputs.map((input) => this.#receive(input));
    const parameters = [
      ...received.map((each) => each.parameters),
      ...offsetAxes.map((axis) => code`const long ${offsetNameOf(axis)}`),
      ...(reportsOverflow ? [code`__global int *${OVERFLOW_NAME}, const long _okl_unused`] : []),
    ];
    const shape = fixedShape
      ? `__attribute__((reqd_work_group_size(${fixedShape.join(', ')})))`
      : '';
    this.braces(
      at,
      code`__kernel ${shape} void ${kernel.symbol}(${joined(parameters, ',')})`,
      () => {
        inputs.forEach(({ variable, type }, index) => {
          this.line(variable.at, received[index]?.statement ?? []);
          const pointsToRecord = type.kind === 'pointer' && type.target.kind === 'record';
          if (pointsToRecord || (type.kind === 'record' && !type.lane)) {
            this.confirmSize(
              '_Static_assert',
              variable,
              code`${pointsToRecord ? '*' : ''}${nameOf(variable)}`,
              type,
            );
          }
        });
        walk([loop], (statement) => {
          for (const variable of declaredBy(statement))
            if (variable.storage === 'shared') this.#hoistShared(variable);
        });
        this.kernelBody(kernel);
      },
    );
  }

  /** Local memory must be declared at the top of a kernel, where the user's own scopes are not. */
  #hoistShared(variable: Variable): void {
    const { at, type, specifiers } = variable;
    this.unit.names.setApart(variable);
    const element =
      isPointer(variable) || sizeOf(type) === undefined ? undefined : spell(elementOf(type));
    const volatile = specifiers.filter(({ text }) => text === 'volatile');
    const declared = element
      ? code`${volatile} ${element} ${nameOf(variable)}${lengthsOf(type)}`
      : code`${specifiers} ${this.#declarator(variable)}`;
    this.line(at, code`__local ${declared};`);
  }
}
