import { integerOf } from '../evaluate/constants.ts';
import { code, joined } from '../lexer.ts';
import type { Place } from '../source.ts';
import type {
  Atomic,
  Barrier,
  Block,
  Compound,
  CountedLoop,
  Declaration,
  FunctionDeclaration,
  Simple,
  Single,
  Statement,
  Token,
  Tokens,
  Variable,
} from '../syntax.ts';
import { textOf } from '../tokens.ts';
import { isSequentialLoop, keywordOf } from '../tree.ts';
import { type RecordType, sizeOf, type Type } from '../types.ts';
import { countOf, iteratorDeclaration } from './counting.ts';
import { Printer } from './printer.ts';

const LOOP_HINT =
  /^(?:omp simd|GCC (?:ivdep|unroll|novector)|clang loop|ivdep|simd|(?:no)?vector)\b/;

/** Writes the statements that are the same in every mode. Each mode adds what OKL means there. */
export abstract class Emitter {
  protected printer = new Printer();
  #depth = 0;

  protected abstract parallelLoop(loop: CountedLoop): void;
  protected abstract barrier(barrier: Barrier): void;
  protected abstract atomic(atomic: Atomic): void;
  /** Adapts the tokens of a line to the target's dialect. */
  protected abstract adapt(tokens: Tokens): Tokens;

  protected line(at: Place | undefined, tokens: Tokens): void {
    this.printer.print({ at, tokens: this.adapt(tokens), depth: this.#depth });
  }

  /** `head { ... } tail`, with what `fill` writes between the braces. */
  protected braces(at: Place | undefined, head: Tokens, fill: () => void, tail: Tokens = []): void {
    this.line(at, code`${head} {`);
    this.#depth++;
    fill();
    this.#depth--;
    this.line(
      tail.find(({ source }) => source),
      code`} ${tail}`,
    );
  }

  protected block(block: Block): void {
    let next = 0;
    block.forEach((statement, index) => {
      while (next <= index || block[next]?.kind === 'pragma') next++;
      if (statement.kind === 'pragma') this.pragma(statement, block[next]);
      else this.statement(statement);
    });
  }

  protected statement(statement: Statement): void {
    const { at } = statement;
    switch (statement.kind) {
      case 'declaration':
        this.declaration(statement);
        break;
      case 'jump':
        this.line(at, code`${at} ${statement.tokens};`);
        break;
      case 'compound':
        this.#compound(statement);
        break;
      case 'for': {
        const { start, condition, update, body } = statement;
        const first = start.kind === 'declaration' ? this.declarationTokens(start) : start.tokens;
        this.braces(at, code`for (${first}; ${condition}; ${update})`, () => this.block(body));
        break;
      }
      case 'counted':
        if (statement.role === 'plain') this.sequentialLoop(statement);
        else this.parallelLoop(statement);
        break;
      case 'barrier':
        this.barrier(statement);
        break;
      case 'atomic':
        this.atomic(statement);
        break;
      case 'single':
        this.single(statement);
        break;
      default:
        this.passThrough(statement);
    }
  }

  protected passThrough({ at, tokens }: Simple): void {
    this.line(at, code`${tokens};`);
  }

  protected single({ body }: Single): void {
    this.block(body);
  }

  /** An unrolling hint needs a loop after it and, for most compilers, a plain positive number. */
  protected pragma({ at }: Simple, next: Statement | undefined): void {
    const [word, ...rest] = at.parts ?? [];
    // What an OKL loop becomes is no `for` that a hint could stand before.
    if (
      next &&
      (next.kind === 'counted' || next.kind === 'single') &&
      LOOP_HINT.test(textOf(at.parts ?? []))
    )
      return;
    if (word?.text !== 'unroll' && word?.text !== 'nounroll') {
      this.line(at, [at]);
      return;
    }
    if (!next || next.kind === 'counted' || !isSequentialLoop(next)) return;
    const count = integerOf(rest);
    const hint = at.movedTo(at);
    hint.parts = count !== undefined && count > 0 ? code`${word} ${count}` : [word];
    this.line(at, [hint]);
  }

  protected declaration(declaration: Declaration): void {
    this.line(declaration.at, code`${this.declarationTokens(declaration)};`);
  }

  protected declarationTokens({ specifiers, variables }: Declaration): Tokens {
    const declarators = variables.map(({ declarator, initializer }) =>
      declarator.concat(initializer),
    );
    return code`${specifiers} ${joined(declarators, ',')}`;
  }

  #compound(statement: Compound): void {
    const isDo = keywordOf(statement) === 'do';
    for (const { keywords, head, body } of statement.clauses) {
      const condition = head ? code`(${head})` : [];
      const opening = isDo ? keywords : code`${keywords} ${condition}`;
      const tail = isDo ? code`while ${condition};` : [];
      this.braces(keywords[0], opening, () => this.block(body), tail);
    }
  }

  /** The body of a counted loop, in a scope where its counter has a value. */
  protected iteration(loop: CountedLoop): void {
    if (loop.part !== 'tiles') this.line(loop.at, iteratorDeclaration(loop, loop.counter));
    this.block(loop.body);
  }

  protected sequentialLoop(loop: CountedLoop): void {
    const { at, counter } = loop;
    const end = `${counter}_end`;
    const head = code`for (long ${counter} = 0, ${end} = ${countOf(loop)}; ${counter} < ${end}; ++${counter})`;
    this.braces(at, head, () => this.iteration(loop));
  }

  protected parameterTokens({ specifiers, declarator, initializer }: Variable): Tokens {
    return code`${specifiers} ${declarator}${initializer}`;
  }

  /** A function as it was written, with `prefix` before its return type. */
  protected function(
    declaration: FunctionDeclaration,
    prefix: Tokens,
    body = declaration.body,
    name = declaration.name,
  ): void {
    const { at, template, specifiers, parameters, trailer } = declaration;
    const list = joined(
      parameters.map((parameter) => this.parameterTokens(parameter)),
      ',',
    );
    const head = code`${template} ${prefix} ${specifiers} ${name}(${list}) ${trailer}`;
    const first: Token = template[0] ?? specifiers[0] ?? at;
    if (body) this.braces(first, head, () => this.block(body));
    else this.line(first, code`${head};`);
  }

  /** Has the target's compiler confirm the size that we worked out for a struct argument. */
  protected confirmSize(keyword: string, { at }: Variable, spelled: Tokens, type: Type): void {
    const record = (type.kind === 'pointer' ? type.target : type) as RecordType;
    const message = `"the type of ${at.text} must take ${sizeOf(record)} bytes, as it does in the other modes"`;
    this.line(at, code`${keyword}(sizeof(${spelled}) == ${record.size}, ${message});`);
  }
}
