import { checkOneOf } from '@warpline/core/internal';
import { defineCommand, UsageError } from '../command.ts';
import { examine } from '../doctor/examine.ts';
import { formatFindings, isHealthy } from '../doctor/report.ts';
import { warplineVersion } from '../version.ts';

const DEFAULT_TIMEOUT = 60;

export const command = defineCommand({
  description:
    'Lists the backends, GPUs, libraries and OCCA modes, with the command that installs each missing\n' +
    'one, and runs a kernel in every mode that works. It fails if no mode does, or if one is broken.',
  operands: '',
  flags: {
    backend: { value: 'NAME', help: 'napi or ffi. By default the one that a program would get' },
    timeout: { value: 'SECONDS', help: `The limit of each check. By default ${DEFAULT_TIMEOUT}` },
    verbose: { help: 'Show where each missing thing was looked for' },
  },
  async run(operands, values) {
    if (operands.length > 0) throw new UsageError(`It takes no operand, but got ${operands[0]}.`);
    const backend = values.backend ?? (process.env.WARPLINE_BACKEND || undefined);
    if (backend)
      checkOneOf(backend, values.backend ? '--backend' : 'WARPLINE_BACKEND', ['napi', 'ffi']);
    const timeoutSeconds = Number(values.timeout ?? DEFAULT_TIMEOUT);
    if (!(timeoutSeconds > 0 && timeoutSeconds <= 86_400))
      throw new UsageError(`--timeout must be seconds, up to a day, but got "${values.timeout}".`);

    const findings = await examine({ backend, timeoutSeconds });
    const ok = isHealthy(findings);
    const [version, node] = [warplineVersion(), process.versions.node];
    const platform = `${process.platform}-${process.arch}`;
    const heading = `Warpline ${version}, Node ${node}, ${platform}\n\n`;
    return {
      data: { ok, version, node, platform, ...findings },
      text: heading + formatFindings(findings, values.verbose ?? false),
      failed: !ok,
    };
  },
});
