// Seeded random graphs, and a judge of their results that shares no code with the product.
export type { RandomCase } from './case.ts';
export { type CaseOptions, type Focus, randomCase } from './generator.ts';
export { judge, type Verdict } from './judge.ts';
export { type Memory, memoryFor } from './memory.ts';
