import assert from 'node:assert/strict';
import { compile, link, ObjectCode, WarplineError } from '@warpline/cuda';
import {
  asRefusal,
  fuzz,
  mutateBytes,
  mutateText,
  pump,
  resultOrRefusal,
} from '@warpline/testkit/fuzz';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { beforeAll } from 'vitest';
import { cubinArchitecture, isRelocatableCubin, libraryMembers } from '../dist/image-format.js';
import { SAXPY } from './support.ts';

/** The header of a fatbin, before any payload. */
function asFatbin(payload: Uint8Array): Buffer {
  const header = Buffer.from('50ed55ba010010000000000000000000', 'hex');
  header.writeUInt32LE(payload.length, 8);
  return Buffer.concat([header, payload]);
}

/** The same ELF file, for x86-64. */
function asObject(cubin: Uint8Array): Buffer {
  const object = Buffer.from(cubin);
  object.writeUInt16LE(62, 18);
  return object;
}

function asLibrary(member: Uint8Array): Buffer {
  const header = `${'a.o/'.padEnd(48)}${`${member.length}`.padEnd(10)}\`\n`;
  return Buffer.concat([Buffer.from(`!<arch>\n${header}`), member]);
}

describeWith('images', [needs.nvrtc, needs.nvJitLink], () => {
  let compiled: Uint8Array[];
  /** Those that state their own size. */
  let sized: Uint8Array[];
  beforeAll(async () => {
    compiled = [];
    for (const output of ['cubin', 'ptx', 'ltoir'] as const) {
      compiled.push((await compile(SAXPY, { arch: 'sm_90', output, relocatable: true })).bytes);
    }
    const [cubin] = compiled;
    sized = [cubin, asFatbin(cubin), asObject(cubin), asLibrary(asObject(cubin))];
  });

  fuzz('any bytes are an image that can be looked into, or are refused', {
    cases: 2000,
    make: (dice) => mutateBytes(dice, dice.pick([...compiled, ...sized])),
    check(bytes) {
      const code = resultOrRefusal(() => ObjectCode.from(bytes));
      if (code instanceof WarplineError) return assert.equal(code.code, 'INVALID_IMAGE');
      if (code.kind === 'cubin') [isRelocatableCubin, cubinArchitecture].map((ask) => ask(bytes));
      if (code.kind === 'library') libraryMembers(bytes);
    },
  });

  fuzz('any text is PTX, or is refused', {
    cases: 50,
    make: (dice) =>
      pump(dice, mutateText(dice, [Buffer.from(compiled[1]).toString('utf8', 0, 250)])),
    check: (text) => resultOrRefusal(() => ObjectCode.from(text)),
  });

  fuzz('no image that was cut short is taken', {
    cases: 500,
    make(dice) {
      const whole = dice.pick(sized);
      return whole.subarray(0, dice.below(dice.oneIn(2) ? 80 : whole.length));
    },
    check: (bytes) => assert.throws(() => ObjectCode.from(bytes), { code: 'INVALID_IMAGE' }),
  });

  fuzz('a damaged image links, or is an error that this process survives', {
    cases: 5,
    make: (dice) => mutateBytes(dice, dice.pick([...compiled, ...sized])),
    async check(bytes) {
      const result = await link([bytes], { arch: 'sm_90' }).catch(asRefusal);
      if (result instanceof WarplineError)
        assert.match(result.code, /^(INVALID_IMAGE|LINK_FAILED)$/);
      else assert.equal(ObjectCode.from(result.bytes).kind, 'cubin');
    },
  });
});
