import { compile, defineStruct } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const cTypes = {
  i8: 'signed char',
  u16: 'unsigned short',
  f32: 'float',
  f64: 'double',
  i64: 'long long',
  bool: 'bool',
};

describeWith('defineStruct', [needs.nvrtc], () => {
  test('lays members out as the compiler does', async () => {
    const member = fc.tuple(
      fc.constantFrom(...Object.keys(cTypes)),
      fc.integer({ min: 1, max: 3 }),
    );
    const structs = fc.sample(fc.array(member, { minLength: 1, maxLength: 6 }), {
      seed: 1,
      numRuns: 50,
    });
    const source = structs.map((members, id) => {
      const layout = defineStruct(Object.fromEntries(members.map((spec, n) => [`m${n}`, spec])));
      const checks = members.map((_, marked) => {
        const values = members.map(([dtype, count], n) => [
          `m${n}`,
          Array(count).fill(n !== marked ? 0 : dtype[0] === 'f' ? 0.1 : 1),
        ]);
        const offset = layout.pack(Object.fromEntries(values)).bytes.findIndex(Boolean);
        return `static_assert(__builtin_offsetof(S${id}, m${marked}) == ${offset}, "");`;
      });
      return `struct S${id} { ${members.map(([dtype, count], n) => `${cTypes[dtype]} m${n}[${count}];`).join(' ')} };
        static_assert(sizeof(S${id}) == ${layout.byteLength} && alignof(S${id}) == ${layout.alignment}, ""); ${checks.join('')}`;
    });
    await expect(
      compile(source.join('\n').replaceAll('__builtin_offsetof', 'OFFSET'), {
        arch: 'sm_90',
        cache: false,
        defines: { 'OFFSET(S, m)': '(size_t)__INTADDR__(&((S*)0)->m)' },
      }),
    ).resolves.toMatchObject({ kind: 'cubin' });
  });
});

test('a struct checks every member, by its path', () => {
  const layout = defineStruct(
    { size: ['u8', 2], inner: defineStruct({ data: 'f32*' }) },
    { alignment: 32 },
  );
  const good = { size: [1, 2], inner: { data: null } };
  expect(layout.pack(good).bytes).toEqual(Uint8Array.of(1, 2, ...Array(30).fill(0)));
  expect(() => layout.pack({ ...good, size: [1, 256] })).toThrow(
    'values.size[1] must be an integer from 0 to 255',
  );
  expect(() => layout.pack({ ...good, size: [1] })).toThrow('values.size must be an array of 2');
  expect(() => layout.pack({ ...good, inner: {} })).toThrow(
    'values.inner.data must be a device array of f32',
  );
  expect(() => layout.pack({ ...good, extra: 1 })).toThrow("but got 'extra'");
  expect(() => defineStruct({ x: 'float' })).toThrow('fields.x must be a type such as');
});

test('fields that would be misread are refused', () => {
  expect(() => defineStruct({ matrix: ['f32', 3, 3] })).toThrow('a type, or [type, count]');
  expect(() => defineStruct({ b: 'u8', 1: 'f64' })).toThrow('must be a name, but got 1');
  const row = defineStruct({ values: ['f64', 2 ** 15] });
  expect(() => defineStruct({ rows: [row, 2 ** 15] })).toThrow('at most 1 GiB');
});
