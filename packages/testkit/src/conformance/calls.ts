import type { Backend, ScalarCType } from '@warpline/core';
import { hostArrayTypes, layoutOf } from '@warpline/core/internal';
import { bindInterface, type Declaration, openLibrary } from '@warpline/core/raw';
import { describe, expect, test } from 'vitest';
import { buildFixture } from '../native-fixtures.ts';
import { randomFloats } from '../numeric.ts';

const repeat = (type: ScalarCType, count: number): ScalarCType[] => Array(count).fill(type);

/** The structs of native/abi.c. */
const structs: Record<string, ScalarCType[]> = {
  tiny: repeat('u8', 3),
  location: repeat('i32', 2),
  words: repeat('u64', 2),
  floats: repeat('f32', 3),
  doubles: repeat('f64', 4),
  mixed: ['f64', 'i32', 'f32'],
  handle: ['u32', 'u32', 'u64', 'u64', 'u64'],
  id: repeat('u8', 128),
};

const extremes: Record<Exclude<ScalarCType, 'pointer'>, (number | bigint)[]> = {
  i8: [-128, 127],
  u8: [0, 255],
  i16: [-32768, 32767],
  u16: [0, 65535],
  i32: [-(2 ** 31), 2 ** 31 - 1],
  u32: [0, 2 ** 32 - 1],
  i64: [-(2n ** 63n), -1n, 2n ** 63n - 1n],
  u64: [0n, 7n, 2n ** 64n - 1n],
  f32: [Math.fround(0.1), -0, Infinity, NaN, 2 ** -149],
  f64: [0.1, -0, -Infinity, NaN, Number.MIN_VALUE],
};

/** Random bytes in which every aligned float and double is an ordinary number. */
function randomStruct(size: number, seed: number): Uint8Array {
  return new Uint8Array(randomFloats(Math.ceil(size / 4) + 1, seed).buffer, 4, size);
}

export function declareFixture<const D extends Declaration>(
  backend: Backend,
  name: string,
  declaration: D,
): ReturnType<typeof bindInterface<Record<string, D>>>[string] {
  const library = openLibrary(backend, 'The fixture', [buildFixture('abi.c', 'libabi.so')]);
  return bindInterface(library, { [name]: declaration })[name] as never;
}

/** Arguments and results of every kind, on this thread and on a background one. */
export function testCalls(backend: () => Backend): void {
  describe.each(['this', 'a background'])('on %s thread', (thread) => {
    async function call(name: string, declaration: Declaration, args: unknown[]): Promise<unknown> {
      const native = declareFixture(backend(), name, declaration);
      if (thread === 'this') return native(...(args as never[]));
      return (await backend().run([native.prepare(...(args as never[]))]))[0];
    }

    test.each(Object.keys(extremes) as (keyof typeof extremes)[])(
      '%s round-trips',
      async (type) => {
        for (const value of extremes[type]) {
          expect(await call(`same_${type}`, { result: type, parameters: [type] }, [value])).toBe(
            value,
          );
        }
      },
    );

    test('a wide integer may be given as a number', async () => {
      const value = Number.MIN_SAFE_INTEGER;
      const result = await call('same_i64', { result: 'i64', parameters: ['i64'] }, [value]);
      expect(result).toBe(BigInt(value));
    });

    test('a pointer is an address, null, or the first byte of any view', async () => {
      const same = (value: unknown): Promise<unknown> =>
        call('same_pointer', { result: 'pointer', parameters: ['pointer'] }, [value]);
      expect(await same(null)).toBe(0n);
      expect(await same(2n ** 63n + 8n)).toBe(2n ** 63n + 8n);
      for (const buffer of [new ArrayBuffer(64), new SharedArrayBuffer(64)]) {
        const base = backend().addressOf(new Uint8Array(buffer));
        expect(await same(new DataView(buffer, 3))).toBe(base + 3n);
        for (const View of Object.values(hostArrayTypes)) {
          expect(await same(new View(buffer, 16, 2))).toBe(base + 16n);
        }
      }
    });

    test('33 arguments of mixed kinds arrive in order', async () => {
      const group: ScalarCType[] = ['i32', 'f32', 'f64', 'i64'];
      const parameters = [...Array(8).fill(group).flat(), 'pointer'];
      const values = Array.from(randomFloats(32), (value, index) =>
        parameters[index].startsWith('i') ? Math.round(value * 1e9) : value,
      );
      const out = new Float64Array(32);
      expect(await call('many', { result: 'void', parameters }, [...values, out])).toBeUndefined();
      expect([...out]).toEqual(values);
    });

    test.each(Object.entries(structs))('the %s struct passes by value', async (name, struct) => {
      const { size } = layoutOf({ struct });
      const [value, again] = [randomStruct(size, 1), randomStruct(size, 2)];
      const copy = new Uint8Array(2 * size);
      const out = new Float64Array(3);
      const early: Declaration['parameters'] = [{ struct }, 'i32', 'f64', 'pointer', 'pointer'];
      await call(`early_${name}`, { result: 'void', parameters: early }, [
        value,
        -7,
        0.3,
        copy,
        out,
      ]);
      expect([...copy.subarray(0, size), ...out]).toEqual([...value, -7, 0.3, 0]);

      const fillers = [...repeat('i64', 3), ...repeat('f64', 7)];
      const late = [
        ...repeat('pointer', 2),
        ...fillers,
        { struct },
        { struct },
        'i32',
        'f64',
      ] as const;
      const args = [copy, out, ...fillers.map((_, index) => 2 ** index), again, value, 9, -0.7];
      await call(`late_${name}`, { result: 'void', parameters: late }, args);
      expect([...copy, ...out]).toEqual([...again, ...value, 9, -0.7, 1023]);
    });
  });

  test('a declaration with a type that does not exist is refused', () => {
    for (const [declaration, message] of [
      [{ result: 'double', parameters: [] }, /result must be one of/],
      [{ result: 'f64', parameters: ['i32', 'double'] }, /parameters\[1\] must be one of/],
      [{ result: 'f64', parameters: [{ struct: ['string'] }] }, /Each member of/],
      [{ result: 'f64' }, /parameters must be an array/],
    ] as const) {
      expect(() => declareFixture(backend(), 'same_string', declaration as never)).toThrow(message);
    }
  });

  test('text passes as UTF-8', () => {
    const same = declareFixture(backend(), 'same_string', {
      result: 'string',
      parameters: ['string'],
    });
    expect(same('größe → 😀')).toBe('größe → 😀');
    expect(same(null)).toBeNull();
    expect(() => same('cut\0short')).toThrow('no NUL');
  });

  test.each([-1, 1.5, NaN, 2 ** 32, '1', 1n, undefined])('%s is refused for a u32', (value) => {
    const same = declareFixture(backend(), 'same_u32', { result: 'u32', parameters: ['u32'] });
    expect(() => same(value as number)).toThrow('Argument 1 of same_u32 must be an integer');
  });

  test('a missing symbol disables only itself, and names the version needed', () => {
    const absent = declareFixture(backend(), 'absent', {
      result: 'i32',
      parameters: [],
      since: 'CUDA 12.4',
    });
    expect(absent.available).toBe(false);
    expect(absent).toThrow(/has no absent.*CUDA 12\.4 or newer/);
  });

  test('a library that does not load gives the reason', () => {
    expect(() => openLibrary(backend(), 'Nothing', ['libnothing.so.1'])).toThrow(
      /libnothing\.so\.1: .*cannot open shared object file/,
    );
  });
}
