// Writes the figures of results/*.json into docs/performance.md and its chart.
import { writeFileSync } from 'node:fs';
import { documents } from './report/documents.ts';

for (const [path, content] of documents()) {
  writeFileSync(path, content);
  console.log(`Wrote ${path}`);
}
