// Expressions on which C, C++, CUDA and OpenCL differ, or that a mode has to spell its own way.
import { compile } from '@warpline/cuda';
import { translate } from '@warpline/occa';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { describeModes } from './modes.ts';

const DEFINITIONS = `const long NEGATIVE = -5; const unsigned long ONES = ~0UL; const size_t COUNT = 3;
  typedef struct { float3 place; char tag; } Point;
  typedef struct { char tag; double4 lanes; } Wide;
  int kind(bool x) { return 1; } int kind(char x) { return 2; } int kind(int x) { return 3; }`;

const LOCALS = `const long twice = 2 * NEGATIVE; const double nan = zero / zero; Point points[COUNT];
  const float2 pair = make_float2(nan, 5), ones = make_float2(1, 1);
  float3 place = make_float3(1, 2, 3); double4 wide[2] = {make_double4(1, 2, 3, 4), make_double4(5, 6, 7, 8)};
  auto flag = zero < 1; auto letter = 'a'; flag += 5; letter += 100;`;

const HOST_CODE = `const double power = pow(zero + 1, NAN) + pow(zero - 1, INFINITY);
  const double size = abs(-zero);`;

const VALUES: Readonly<Record<string, number>> = {
  'twice - NEGATIVE': -5,
  'ONES >> 60': 15,
  'min(nan, 1)': Number.NaN,
  'min(1, nan)': 1,
  'max((float)nan, 1.f)': Number.NaN,
  'max(1, nan)': 1,
  'clamp(nan, 0, 1)': Number.NaN,
  'clamp(-INFINITY, zero, 1)': 0,
  'min(zero, -zero)': 0,
  'max(-zero, zero)': -0,
  'min(pair, ones).x': Number.NaN,
  'max(ones, pair).x + max(ones, pair).y': 6,
  'clamp(pair, 0, 2.5).x': Number.NaN,
  'clamp(pair, 0, 2.5).y': 2.5,
  'ldexp(3, 2L) + scalbn(1.0, 3) + nearbyint(2.5)': 22,
  "sizeof('a') + sizeof(zero < 1) + sizeof !zero": 3,
  'sizeof(float3)': 12,
  'sizeof points / sizeof points[0]': 3,
  'sizeof(Point) + sizeof(Wide)': 16 + 48,
  'clamp((int)zero + 3, 5, 1)': 5,
  'normalize(ones * zero).x': Number.NaN,
  'length(ones * 1e30f)': Number.POSITIVE_INFINITY,
  'kind(zero < 1)': 1,
  'kind(zero ? true : !zero)': 1,
  "kind('a')": 2,
  "kind(kind('a') + 'a')": 3,
  '((float *)&place)[2] + ((double *)wide)[5]': 9,
  flag: 1,
  letter: -59,
  power: 2,
  size: 0,
};

const source = `${DEFINITIONS}
  @kernel void values(const double zero, double *y) {
    ${HOST_CODE}
    for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
      ${LOCALS}
      ${Object.keys(VALUES)
        .map((text, index) => `y[${index}] = ${text};`)
        .join('\n')}
    }
  }`;

describeModes('Awkward expressions', (bench) => {
  test('have the values of C++', async () => {
    const texts = Object.keys(VALUES);
    using kernel = await bench.device.buildKernel({ source });
    using y = bench.device.zeros('f64', texts.length);
    kernel.run(0, y);
    const values = await y.read();
    expect(Object.fromEntries(texts.map((text, index) => [text, values[index]]))).toEqual(VALUES);
  });
});

describeWith('Awkward expressions', [needs.nvrtc], () => {
  test('compile for CUDA', async () => {
    const { bytes } = await compile(translate({ source, mode: 'CUDA' }).code, { arch: 'sm_90' });
    expect(bytes.length).toBeGreaterThan(0);
  });
});

test.each([
  'Point a; *y = ((char *)&a)[12];',
  'float3 v[2]; *y = ((float *)v)[3];',
  'float3 v[2]; *y = reinterpret_cast<float *>(&v[0])[3];',
  'float f[6]; *y = ((float3 *)f)[1].x;',
  'Wide w; void *p = &w;',
  'float3 v[2]; void *p; p = v;',
  'float3 v[2]; *y = first(v);',
  'Both both; *y = both.f[3];',
])('OpenCL refuses %s, which would show its own layout', (statement) => {
  const source = `typedef struct { float3 place; char tag; } Point; typedef struct { char c; double4 v; } Wide;
    typedef union { float3 v[2]; float f[6]; } Both; float first(void *p) { return *(float *)p; }
    @kernel void k(double *y) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
      ${statement}
    } }`;
  expect(translate({ source, mode: 'Serial' }).kernels).toHaveLength(1);
  expect(() => translate({ source, mode: 'OpenCL' })).toThrow(/:4:.*OpenCL pads and aligns/);
});
