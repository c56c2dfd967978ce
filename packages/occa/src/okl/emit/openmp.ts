import { code } from '../lexer.ts';
import { readAtomic } from '../lower/atomics.ts';
import { type Atomic, type CountedLoop, type Statement, Token } from '../syntax.ts';
import { contains } from '../tree.ts';
import { atomicStatements } from './atomic-update.ts';
import { countOf } from './counting.ts';
import { SerialEmitter } from './serial.ts';

function pragma(at: Token, text: string): Token[] {
  return [Object.assign(new Token('pragma', '#pragma', at), { parts: code`${text}` })];
}

function needsLock(statement: Statement): boolean {
  return statement.kind === 'atomic' && readAtomic(statement)?.type.kind !== 'scalar';
}

/** C++ in which the iterations of each outermost `@outer` loop are shared among threads. */
export class OpenMpEmitter extends SerialEmitter {
  /** A lock does not keep an atomic instruction out, so if one statement needs it, all take it. */
  readonly #locksAtomics = this.unit.program.items.some(
    (item) => item.kind === 'function' && contains(item.body ?? [], needsLock),
  );

  protected override outermostLoop(loop: CountedLoop): void {
    const { at, counter } = loop;
    const end = `${counter}_end`;
    this.braces(undefined, [], () => {
      this.line(at, code`const long ${end} = ${countOf(loop)}; int _okl_status = 0;`);
      this.line(at, pragma(at, 'omp parallel for'));
      // An exception that left a parallel region would end the process.
      this.braces(
        at,
        code`for (long ${counter} = 0; ${counter} < ${end}; ++${counter}) try`,
        () => this.iteration(loop),
        code`catch (...) { __atomic_store_n(&_okl_status, ::okl::statusOfException(), __ATOMIC_RELAXED); }`,
      );
      this.line(undefined, code`::okl::rethrow(_okl_status);`);
    });
  }

  protected override atomic(atomic: Atomic): void {
    const update = this.#locksAtomics ? undefined : readAtomic(atomic);
    if (update) {
      this.needs.atomics = true;
      this.braces(atomic.at, [], () => {
        for (const tokens of atomicStatements(update, '__typeof__')) this.line(atomic.at, tokens);
      });
    } else {
      this.needs.lock = true;
      this.braces(atomic.at, [], () => {
        this.line(atomic.at, code`::okl::Lock _okl_lock;`);
        this.block(atomic.body);
      });
    }
  }
}
