import { minifloatOf, scalarCodec } from '@warpline/core/internal';
import { DeviceArray, type Kernel, type LaunchConfig } from '@warpline/cuda';
import type { DeclaredObject } from '../parameters.ts';

/** Launches and gives true, or leaves the arguments to a caller that can convert or refuse them. */
export type DirectLaunch = (config: LaunchConfig, ...args: readonly unknown[]) => boolean;

/**
 * For a kernel of scalars and flat arrays, a function that passes each by name. To make a list of them
 * and spread it would add a twentieth to a launch. `last` are the arguments that follow the user's.
 */
export function directLaunch(
  kernel: Kernel,
  { members }: DeclaredObject,
  last: readonly number[],
): DirectLaunch {
  const [names, tests, passed]: [string[], string[], string[]] = [[], [], []];
  const accepts = members.map(([, each]) => 'dtype' in each && scalarCodec(each.dtype).accepts);
  for (const [at, [, member]] of members.entries()) {
    const name = `a${at}`;
    names.push(name);
    if (member.kind === 'scalar' && !minifloatOf(member.dtype)) {
      tests.push(`accepts[${at}](${name})`);
      passed.push(name);
    } else if (member.kind === 'memory' && member.rank === 0) {
      tests.push(
        `${name} instanceof DeviceArray && ${name}.dtype === '${member.dtype}' && !${name}.disposed`,
      );
      passed.push(name, `${name}.length`);
    } else return () => false;
  }
  const text = `'use strict';
return function (${['config', ...names]}) {
  if (!(${[`arguments.length === ${names.length + 1}`, ...tests].join(' && ')})) return false;
  kernel.launch(${['config', ...passed, ...last]});
  return true;
};`;
  return new Function('kernel', 'DeviceArray', 'accepts', text)(kernel, DeviceArray, accepts);
}
