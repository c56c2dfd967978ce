import { translate } from '@warpline/occa';
import { defineCommand, onlyOperand, UsageError } from '../command.ts';
import { printWarnings, STDOUT, writeResult } from '../output.ts';
import { languageOf, OKL_FLAGS, oklOptions, PREPROCESSOR_FLAGS } from '../sources.ts';

export const command = defineCommand({
  description:
    'Translates OKL into C++, CUDA C++ or OpenCL C, and prints it. It needs no device or compiler.',
  operands: '<file.okl>',
  flags: {
    ...OKL_FLAGS,
    ...PREPROCESSOR_FLAGS,
    out: { short: 'o', value: 'FILE', help: 'Write the code to a file' },
  },
  async run(operands, values) {
    const file = onlyOperand(operands, 'OKL file');
    if (languageOf(file) === 'cuda')
      throw new UsageError(`${file} is CUDA C++, which goes to \`warpline compile\`.`);
    const data = translate(oklOptions(file, values));
    printWarnings(data.warnings);
    const { out = STDOUT } = values;
    if (out === STDOUT) return { data, text: data.code };
    await writeResult(out, data.code, file);
    return { data, text: '' };
  },
});
