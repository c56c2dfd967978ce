// The C functions that random numbers are made with.
import type { Helper } from './types.ts';

const WIDE = 'unsigned long long';

/** One round of Philox4x32, on the counter `c0` to `c3` with the key `k0` and `k1`. */
const ROUND = `p0 = wideProduct(c0, 0xD2511F53u); p1 = wideProduct(c2, 0xCD9E8D57u);
  c0 = (unsigned)(p1 >> 32) ^ c1 ^ k0; c1 = (unsigned)p1;
  c2 = (unsigned)(p0 >> 32) ^ c3 ^ k1; c3 = (unsigned)p0;
  k0 += 0x9E3779B9u; k1 += 0xBB67AE85u;
  `;

export const RANDOM_HELPERS: Readonly<Record<string, Helper>> = {
  wideProduct: {
    signature: `${WIDE} $(unsigned a, unsigned b)`,
    body: `return (${WIDE})a * b;`,
    // From C, NVRTC makes a 64-bit product, which takes an addition more.
    cuda: [`${WIDE} y; asm("mul.wide.u32 %0, %1, %2;" : "=l"(y) : "r"(a), "r"(b)); return y;`, 0],
  },
  // It is inline and has no loop, so that a compiler can merge the calls for one block.
  philox: {
    signature: `${WIDE} $(${WIDE} key, ${WIDE} low, ${WIDE} high, bool isSecondHalf)`,
    body: `unsigned k0 = (unsigned)key, k1 = (unsigned)(key >> 32);
  unsigned c0 = (unsigned)low, c1 = (unsigned)(low >> 32);
  unsigned c2 = (unsigned)high, c3 = (unsigned)(high >> 32);
  ${WIDE} p0, p1;
  ${ROUND.repeat(10)}return isSecondHalf ? (${WIDE})c3 << 32 | c2 : (${WIDE})c1 << 32 | c0;`,
  },
  highProduct: {
    signature: `${WIDE} $(${WIDE} a, ${WIDE} b)`,
    body: `${WIDE} a0 = a & 0xffffffffull, a1 = a >> 32, b0 = b & 0xffffffffull, b1 = b >> 32;
  ${WIDE} middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xffffffffull)) >> 32);`,
    cuda: ['return __umul64hi(a, b);', 0],
  },
  boxMuller: {
    signature: 'double $(double u, double turns)',
    body: 'return sqrt(-2 * log(u)) * cos(6.283185307179586 * turns);',
    cuda: ['return sqrt(-2 * log(u)) * cospi(2 * turns);', 0],
    isLong: true,
  },
  // The approximate instructions err by about as much as rounding `u` to f32 does.
  boxMullerf: {
    signature: 'float $(float u, float turns)',
    body: 'return sqrtf(-2 * logf(u)) * cosf(6.2831853f * turns);',
    cuda: [
      `asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(u));
  float radius = fabsf(1.3862944f * u);
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(radius));
  return radius * __cosf(6.2831853f * turns);`,
      0,
    ],
  },
};
