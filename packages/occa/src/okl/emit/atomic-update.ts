import { code } from '../lexer.ts';
import { type AtomicUpdate, OLD_VALUE } from '../lower/atomics.ts';
import type { Tokens } from '../syntax.ts';

/**
 * The statements of an atomic update, given that the target has `_okl_load` and `_okl_swap` (compare
 * and exchange). `typeOf` is its word for the type of an expression. With `add`, it also has
 * `_okl_add`, which is then used in place of the loop.
 */
export function atomicStatements(update: AtomicUpdate, typeOf: string, add = false): Tokens[] {
  const { target, operator, operand, capture } = update;
  const statements: Tokens[] = [code`${typeOf}(&(${target})) _okl_place = &(${target});`];
  if (operand)
    statements.push(code`const ${typeOf}((${operand}) + 0) _okl_operand = (${operand});`);
  const next = update.next ?? code`${OLD_VALUE} ${operator as string} _okl_operand`;
  statements.push(code`typedef ${typeOf}(_okl_load(_okl_place)) _okl_type;`);
  if (add) {
    statements.push(
      code`const _okl_type ${OLD_VALUE} = _okl_add(_okl_place, (_okl_type)(${operator as string}(_okl_type)_okl_operand));`,
      code`const _okl_type _okl_new = ${next};`,
    );
  } else {
    statements.push(
      code`_okl_type ${OLD_VALUE} = _okl_load(_okl_place), _okl_new;`,
      code`do _okl_new = (${next}); while (!_okl_swap(_okl_place, &${OLD_VALUE}, _okl_new));`,
    );
  }
  if (capture)
    statements.push(code`${capture.into} = ${capture.value === 'old' ? OLD_VALUE : '_okl_new'};`);
  return statements;
}
