// Runs the README's programs as it tells a user to: saved as main.mts, through tsx.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fencesOf } from '../docs/markdown.ts';
import { expectedOutput, missingOutput } from '../docs/output.ts';
import { root } from '../workspace.ts';
import { Project } from './project.ts';

const TSX = 'tsx@4.23.18';
const LACKS_GPU = /The NVIDIA driver could not be loaded|There is no device 0/;

/** Each must print what its comments say. Without a GPU, one that needs it must get as far as looking. */
export async function useReadme(project: Project, scope = '@warpline'): Promise<string> {
  const tools = new Project(dirname(project.folder));
  await tools.installTools(TSX);
  const programs = fencesOf(readFileSync(join(root, 'README.md'), 'utf8')).filter(
    ({ language }) => language === 'ts',
  );
  let ran = 0;
  for (const { code, line } of programs) {
    const expected = expectedOutput(code);
    assert.notDeepEqual(expected, [], `README.md:${line} does not say what it prints`);
    project.writeProgram('main.mts', code, scope);
    try {
      const printed = await project.run([tools.bin('tsx'), 'main.mts']);
      const missing = missingOutput(expected, printed);
      assert.equal(missing, undefined, `It does not print "${missing}", but:\n${printed}`);
      ran++;
    } catch (error) {
      const { message } = error as Error;
      if (process.env.WARPLINE_TEST_REQUIRE === 'gpu' || !LACKS_GPU.test(message))
        throw new Error(`README.md:${line}: ${message}`);
    }
  }
  assert.ok(ran > 0, "None of the README's programs ran");
  const others = ran < programs.length ? ', and the others need a GPU' : '';
  return `${ran} of the README's ${programs.length} programs ran${others}`;
}
