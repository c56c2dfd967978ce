// Finds the reads of a variable that a block has not surely set before, element by element.
import { integerOf } from '../evaluate/constants.ts';
import { typeOf } from '../evaluate/typing.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import type { Block, Compound, ForLoop, Statement, Token, Tokens, Variable } from '../syntax.ts';
import { blocksOf, contains, expressionsOf, keywordOf, variablesIn } from '../tree.ts';
import { treeOf } from './aliases.ts';
import { effectsOfBlock, effectsOfTokens, isMemory, onlyFills } from './effects.ts';

/** Part of a variable: a step for each field and subscript. Equal steps name the same elements. */
interface Part {
  readonly variable: Variable;
  readonly steps: readonly string[];
}

/** A part that has been set, where all of `conditions` hold. */
interface Fact extends Part {
  readonly conditions: readonly string[];
  /** Those around the place where it was set. */
  readonly loops: readonly Counter[];
}

/** Starts the step of a counter that runs over a whole axis. */
const ALL = '*';
/** Stands for an expression whose value may differ from one place to the next. */
const UNSTEADY = '?';

/** The counter of an ordinary loop around the present statement. */
interface Counter {
  /** Equal for loops that take the same values. */
  readonly key: string;
  /** For a loop from 0 by 1 to a constant, how many values it takes; otherwise 0. */
  readonly count: number;
}

class Tracer {
  readonly unset = new Map<Variable, Token>();
  readonly #watched: ReadonlySet<Variable>;
  readonly #changing: ReadonlySet<Variable>;
  readonly #changesMemory: boolean;
  readonly #counters = new Map<Variable, Counter>();
  readonly #identities = new Map<Variable, number>();
  readonly #conditions: string[] = [];
  readonly #facts: Fact[] = [];

  constructor(block: Block, watched: ReadonlySet<Variable>) {
    this.#watched = watched;
    this.#changing = effectsOfBlock(block).mayWrite;
    this.#changesMemory = [...this.#changing].some(isMemory);
    this.#inBlock(block);
  }

  #keyOf(tokens: Tokens, own?: Variable): string {
    if (this.#changesMemory && effectsOfTokens(tokens).reads.size > 0) return UNSTEADY;
    const words = tokens.map(({ text, meaning }) => {
      if (meaning?.kind !== 'variable') return text;
      if (meaning === own) return '#';
      const counter = this.#counters.get(meaning);
      if (counter) return counter.key;
      if (this.#changing.has(meaning)) return UNSTEADY;
      if (!this.#identities.has(meaning)) this.#identities.set(meaning, this.#identities.size);
      return `#${this.#identities.get(meaning)}`;
    });
    return words.includes(UNSTEADY) ? UNSTEADY : words.join(' ');
  }

  /** The part that an lvalue names, if it lies within a watched variable. It visits the subscripts. */
  #partOf(expression: Expression, tokens: Tokens): Part | undefined {
    const { kind, at } = expression;
    if (kind === 'name') {
      const isWatched = at.meaning?.kind === 'variable' && this.#watched.has(at.meaning);
      return isWatched ? { variable: at.meaning as Variable, steps: [] } : undefined;
    }
    const row = kind === 'index' ? typeOf(expression.base) : undefined;
    const isWithin = kind === 'member' ? at.text === '.' : row?.kind === 'array';
    if (!isWithin || (kind !== 'member' && kind !== 'index')) return undefined;
    const base = this.#partOf(expression.base, tokens);
    if (!base) return undefined;
    if (kind === 'member') return { ...base, steps: [...base.steps, expression.field] };
    const { index } = expression;
    this.#inExpression(index, tokens);
    const subscript = tokens.slice(index.from, index.to);
    const counter = index.kind === 'name' && this.#counters.get(index.at.meaning as Variable);
    const isAll = counter && row?.kind === 'array' && counter.count >= (row.length ?? Infinity);
    const step = isAll ? ALL + counter.key : `${integerOf(subscript) ?? this.#keyOf(subscript)}`;
    return { ...base, steps: [...base.steps, step] };
  }

  #isSet({ variable, steps }: Part, type = variable.type): boolean {
    const covers = (fact: Fact): boolean =>
      fact.variable === variable &&
      fact.conditions.every((each) => this.#conditions.includes(each)) &&
      fact.steps.every(
        (step, depth) =>
          step === steps[depth] || (step.startsWith(ALL) && !this.#isUnderWay(fact, step)),
      );
    if (this.#facts.some(covers)) return true;
    // The whole is set where each of its members is.
    const members =
      type.kind === 'record'
        ? [...type.fields].map(([name, field]) => [name, field.type] as const)
        : type.kind === 'array' && (type.length ?? Infinity) <= this.#facts.length
          ? Array.from(
              { length: type.length as number },
              (_, at) => [`${at}`, type.element] as const,
            )
          : [];
    return (
      members.length > 0 &&
      members.every(([step, own]) => this.#isSet({ variable, steps: [...steps, step] }, own))
    );
  }

  /** Whether the loop that sets all the elements along an axis has yet to end. */
  #isUnderWay({ loops }: Fact, step: string): boolean {
    return [...this.#counters.values()].some(
      (each) => step === ALL + each.key && loops.includes(each),
    );
  }

  #set(part: Part): void {
    if (part.steps.includes(UNSTEADY)) return;
    this.#facts.push({ ...part, conditions: [], loops: [...this.#counters.values()] });
  }

  #inExpression(expression: Expression, tokens: Tokens): void {
    const { kind, at } = expression;
    const part = this.#partOf(expression, tokens);
    if (part) {
      const { variable } = part;
      // An element with any subscript is set where the whole array is.
      const isSet = this.#isSet(part, typeOf(expression)) || this.#isSet({ variable, steps: [] });
      if (!isSet && !this.unset.has(variable)) this.unset.set(variable, at);
    } else if (kind === 'assignment' && at.text === '=') {
      this.#inExpression(expression.right, tokens);
      const target = this.#partOf(expression.left, tokens);
      if (target) this.#set(target);
      else this.#inExpression(expression.left, tokens);
    } else if (kind === 'call') {
      this.#inExpression(expression.callee, tokens);
      expression.values.forEach((value, index) => {
        const place = value.kind === 'prefix' && value.at.text === '&' ? value.operand : value;
        const filled =
          onlyFills(at, index) && typeOf(place).kind !== 'pointer' && this.#partOf(place, tokens);
        if (filled) this.#set(filled);
        else this.#inExpression(value, tokens);
      });
    } else {
      const isConditional =
        kind === 'choice' || (kind === 'binary' && /^(?:&&|\|\|)$/.test(at.text));
      childrenOf(expression).forEach((child, index) => {
        const { length } = this.#facts;
        this.#inExpression(child, tokens);
        if (isConditional && index > 0) this.#facts.length = length;
      });
    }
  }

  #inTokens(tokens: Tokens): void {
    if (!variablesIn(tokens).some((each) => this.#watched.has(each))) return;
    const tree = treeOf(tokens);
    if (tree) this.#inExpression(tree, tokens);
    else {
      for (const variable of variablesIn(tokens)) {
        if (this.#watched.has(variable) && !this.#isSet({ variable, steps: [] }))
          this.unset.set(variable, tokens[0] as Token);
      }
    }
  }

  /** Visits a block that may not run, and gives what it would have set. */
  #inBranch(block: Block): Fact[] {
    const { length } = this.#facts;
    this.#inBlock(block);
    const facts = this.#facts.splice(length);
    return contains(block, ({ kind, at }) => kind === 'jump' && at.text !== 'return') ? [] : facts;
  }

  #inIf({ clauses }: Compound): void {
    const branches = clauses.map(({ head, body }, index) => {
      const { length } = this.#facts;
      this.#inTokens(head ?? []);
      if (index > 0) this.#facts.length = length;
      const condition = index === 0 && head ? this.#keyOf(head) : UNSTEADY;
      this.#conditions.push(condition);
      const facts = this.#inBranch(body);
      this.#conditions.pop();
      return { condition, facts };
    });
    const [{ condition, facts }] = branches as [(typeof branches)[number]];
    const isSame = (one: Fact, other: Fact): boolean =>
      one.variable === other.variable &&
      `${one.steps} ${one.conditions}` === `${other.steps} ${other.conditions}`;
    const isComplete = clauses.at(-1)?.head === undefined;
    for (const fact of facts) {
      if (isComplete && branches.every((each) => each.facts.some((other) => isSame(fact, other))))
        this.#facts.push(fact);
      // A counter's key does not tell one of its values from another.
      else if (condition !== UNSTEADY && !condition.includes('{'))
        this.#facts.push({ ...fact, conditions: [...fact.conditions, condition] });
    }
  }

  #counterOf({ start, condition, update, body }: ForLoop): [Variable, Counter] | undefined {
    const [variable, other] = effectsOfTokens(update).mayWrite;
    if (!variable || other || effectsOfBlock(body).mayWrite.has(variable)) return undefined;
    const first =
      start.kind === 'declaration' ? (start.variables[0]?.value ?? []) : start.tokens.slice(2);
    const keys = [first, condition, update].map((tokens) => this.#keyOf(tokens, variable));
    if (first.length === 0 || keys.includes(UNSTEADY)) return undefined;
    const test = treeOf(condition);
    const isCount =
      integerOf(first) === 0 &&
      /^(?:\+\+ #|# \+\+|# \+= 1)$/.test(keys[2] as string) &&
      test?.kind === 'binary' &&
      test.at.text === '<' &&
      test.left.at.meaning === variable &&
      test.left.kind === 'name';
    const count = isCount ? integerOf(condition.slice(test.right.from, test.right.to)) : undefined;
    return [variable, { key: `{${keys.join(';')}}`, count: Math.max(count ?? 0, 0) }];
  }

  #inFor(loop: ForLoop): void {
    for (const tokens of [...expressionsOf(loop.start), loop.condition]) this.#inTokens(tokens);
    const [variable, counter] = this.#counterOf(loop) ?? [];
    if (variable && counter) this.#counters.set(variable, counter);
    const facts = this.#inBranch([
      ...loop.body,
      { kind: 'simple', at: loop.at, tokens: loop.update },
    ]);
    if (!variable || !counter) return;
    this.#counters.delete(variable);
    for (const fact of facts) {
      // What is set for each value of the counter is set for each value of a loop like this one.
      if (!counter.count && !fact.steps.some((step) => step.includes(counter.key))) continue;
      this.#facts.push(fact);
    }
  }

  #inBlock(block: Block): void {
    const { length } = this.#facts;
    for (const statement of block) {
      // A jump to a label skips what came before it.
      if (statement.kind === 'label') this.#facts.length = length;
      this.#inStatement(statement);
    }
  }

  #inStatement(statement: Statement): void {
    const keyword = statement.kind === 'compound' ? keywordOf(statement) : undefined;
    if (statement.kind === 'for') this.#inFor(statement);
    else if (keyword === 'if') this.#inIf(statement as Compound);
    else if (keyword === '') this.#inBlock(blocksOf(statement).flat());
    else {
      for (const tokens of expressionsOf(statement)) this.#inTokens(tokens);
      for (const block of blocksOf(statement)) this.#inBranch(block);
    }
  }
}

/** Those of some variables that a block may read before it has set them, each with such a place. */
export function readBeforeSet(
  block: Block,
  variables: ReadonlySet<Variable>,
): ReadonlyMap<Variable, Token> {
  return variables.size === 0 ? new Map() : new Tracer(block, variables).unset;
}
