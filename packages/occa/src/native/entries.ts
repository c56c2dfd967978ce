// The functions through which the engines call a native CPU kernel. They are both C and C++.
import { CpuStatus, ENTRY_ATTRIBUTES, ENTRY_SUPPORT, RUN_ONCE } from '../okl/emit/cpu-prelude.ts';
import { entrySymbolOf } from '../okl/emit/serial.ts';
import { packedOffsets } from '../okl/signature.ts';
import type { EntryWriter } from './compile.ts';
import { typeNameOf } from './confirm.ts';

const inCpp = (text: string): string => `#ifdef __cplusplus\n${text}\n#endif\n`;
const EXPORT = `${inCpp('extern "C"')}${ENTRY_ATTRIBUTES}\n`;

/** The builtin engine's entry points, which are those of an OKL kernel. */
export const packedEntry: EntryWriter = (name, parameters) => {
  const offsets = packedOffsets(parameters.map(({ type }) => type));
  const values = parameters.map(
    (parameter, index) => `*(${typeNameOf(parameter)} *)(_okl_block + ${offsets[index]})`,
  );
  return [
    `${ENTRY_SUPPORT}${EXPORT}${RUN_ONCE}`,
    `${EXPORT}int ${entrySymbolOf(name)}(char *_okl_block) {\n`,
    `${inCpp('try')}{ ${name}(${values.join(', ')}); }\n`,
    inCpp(`catch (...) { return ${CpuStatus.exception}; }`),
    `return ${CpuStatus.done};\n}\n`,
  ].join('');
};

/** libocca passes memory as its pointer, and anything else by address, whatever the function takes. */
export const addressedEntry: EntryWriter = (name, parameters) => {
  const addresses = parameters.map((_, index) => `void *_okl_${index}`);
  const values = parameters.map((parameter, index) =>
    parameter.type.kind === 'pointer'
      ? `(${typeNameOf(parameter)})_okl_${index}`
      : `*(${typeNameOf(parameter)} *)_okl_${index}`,
  );
  const head = `void ${entrySymbolOf(name)}(${addresses.join(', ') || 'void'})`;
  return `${ENTRY_SUPPORT}${EXPORT}${head} { ${name}(${values.join(', ')}); }\n`;
};
